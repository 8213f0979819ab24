"""How well the history of a series finds steps, and how long it takes."""

import os
import random
import statistics
import sys
from pathlib import Path
from typing import Iterator

from harness import PERFMNT, ROOT, Row, bound_row, seconds
from suites.daemon import MOUNT, STORE, mounted

sys.path.append(str(ROOT / "tests/e2e"))
import series  # noqa: E402

RUNS = 10_000
# As many as a plain command has.
METRICS = ["wall_seconds", *(f"metric{i}" for i in range(11))]


def bench_steps() -> Iterator[Row]:
    precision, recall, exact = series.score(PERFMNT, lines=500, seed=2)
    work = "1,000 steps of 3% in 1% noise with spikes"
    for name, share in ("precision", precision), ("recall", recall):
        yield Row(f"{work}: {name}", "", f"{share:.1%}", "at least 90%", share >= 0.9)
    yield Row(f"{work}: found at the very run", "", f"{exact:.1%}")


def bench_speed() -> Iterator[Row]:
    rng = random.Random(1)
    values = {metric: series.planted(rng, RUNS + 100, 20)[0] for metric in METRICS}
    numbers = iter(range(RUNS + 100))

    def add_run() -> None:
        i = next(numbers)
        results = {("default", metric): values[metric][i] for metric in METRICS}
        series.write_run(STORE, "s", i, results, {"commit": f"{rng.getrandbits(160):040x}"})

    def rows(name: str, argv: list[str | Path], first: bool = True) -> Iterator[Row]:
        if first:
            yield bound_row(f"{name} of 10,000 runs", seconds(argv), "s", 5)
        later = []
        for _ in range(5):
            add_run()
            later.append(seconds(argv))
        yield bound_row(f"{name} after one more run", statistics.median(later), "s", 0.2)

    for _ in range(RUNS):
        add_run()
    os.environ["XDG_CACHE_HOME"] = os.path.abspath("cache")
    yield from rows("`perfmnt history`", [PERFMNT, "history", "s", "--store", STORE])
    with mounted():
        yield from rows("`changes`", ["cat", MOUNT / "series/s/changes"])
        for name in sorted(set(os.listdir(MOUNT / "series/s")) - {"changes"}):
            yield from rows(f"`{name}`", ["cat", MOUNT / "series/s" / name], first=False)
