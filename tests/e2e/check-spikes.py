"""Usage: check-spikes.py DIR PERCENTILE STDEVS TRACE...

Works out the three tables of well-formed text traces with NumPy, and compares them with DIR's.
"""

import collections
import sys

import numpy

directory, percentile, stdevs, *paths = sys.argv[1:]


def table(name):
    with open(f"{directory}/{name}.tsv") as file:
        return [line.rstrip("\n").split("\t") for line in file][1:]


calls = collections.defaultdict(list)
for path in paths:
    stack = []
    with open(path) as file:
        for exits, name, time in map(str.split, list(file)[1:]):
            if exits == "0":
                stack.append(int(time))
            else:
                start = stack.pop()
                calls[name].append((path, start, int(time) - start, len(stack)))

first = min(start for own in calls.values() for _, start, _, _ in own)
last = max(start + duration for own in calls.values() for _, start, duration, _ in own)
edges = [first + (last - first) * i // 240 for i in range(241)]
outliers, buckets = [], []
for (name, own), row in zip(sorted(calls.items()), table("functions"), strict=True):
    starts, durations = numpy.array([call[1:3] for call in own]).T
    p50, p99, cut = numpy.percentile(durations, [50, 99, float(percentile)])
    threshold = durations.mean() + float(stdevs) * durations.std(ddof=1)
    long, over = durations > cut, durations >= threshold
    wanted = [len(own), durations.mean(), p50, p99, cut, durations.max(), threshold]
    assert row[0] == name
    numpy.testing.assert_allclose(
        list(map(float, row[1:])), [*wanted, long.sum(), over.sum()], rtol=0, atol=0.0011
    )
    for (path, *numbers), kind in zip(own, long + 2 * over):
        if kind:
            word = ["", "outlier", "over_threshold", "both"][kind]
            outliers.append([path, name, *map(str, numbers), word])
    counts = [numpy.histogram(starts[chosen], edges)[0] for chosen in (long, over)]
    for numbers in zip(range(1, 241), edges, edges[1:], *counts):
        buckets.append([name, *map(str, numbers)])

assert outliers and sorted(outliers) == sorted(table("outliers"))
assert buckets == table("buckets")
