import os

import pytest


@pytest.mark.parametrize("size", [10, 100000], ids=["a few", "many"])
def test_sum(benchmark, size):
    benchmark(sum, range(size))


@pytest.mark.benchmark(group="alone")
def test_sort(benchmark):
    assert benchmark(sorted, range(100)) and "BREAK" not in os.environ
