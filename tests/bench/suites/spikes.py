"""perfmnt spikes on large text traces. The larger one takes 3.3 GB of disk while it runs."""

import os
import shutil
import statistics
import subprocess
import time
from pathlib import Path

from harness import CPUS, PERFMNT, WORKLOADS, Missing, Row, bound_row, need
from harness import open_browser, ratio_row, rounds, seconds

FILES = 4
ONE_CORE = ["taskset", "-c", str(CPUS[-1])]


def write_traces(records):
    if shutil.disk_usage(".").free < records * 40:
        raise Missing(f"{records * 40 / 1e9:.1f} GB of disk are not free")
    paths = [f"{records}-{seed}.txt" for seed in range(FILES)]
    writers = []
    for seed, path in enumerate(paths):
        with open(path, "wb") as out:
            argv = [WORKLOADS / "write-trace", str(records // FILES), str(seed)]
            writers.append(subprocess.Popen(argv, stdout=out))
    assert not any([writer.wait() for writer in writers])
    return paths


def analyse(paths):
    """On one core, with every file written: the seconds, and the peak bytes for each call."""
    start = time.perf_counter()
    child = subprocess.Popen(
        [*ONE_CORE, PERFMNT, "spikes", "-t", "*=1ms", *paths], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    elapsed = time.perf_counter() - start
    assert status == 0
    rows = Path("spikes/functions.tsv").read_text().splitlines()[1:]
    return elapsed, usage.ru_maxrss * 1024 / sum(int(row.split("\t")[1]) for row in rows)


def measure(records, paths, repeats):
    """Yields rows, and returns the seconds for each record."""
    results = [analyse(paths) for _ in range(repeats)]
    rate = records / statistics.median(elapsed for elapsed, _ in results)
    work = f"spikes, {records // 10**6} million text records"
    result = f"{rate / 1e6:.1f} million records/s"
    yield Row(f"{work}, one core", "", result, "at least 7 million", rate >= 7e6)
    yield bound_row(f"{work}: memory", max(peak for _, peak in results), "bytes a call", 32)
    yield bound_row(f"{work}: page", os.path.getsize("spikes/index.html") / 1e6, "MB", 20)
    return 1 / rate


def page_rows():
    with open_browser() as page:
        for view, fragment in ("histograms", ""), ("a bucket", "#bucket=100"):
            opened = statistics.median(page.open("spikes/index.html", fragment) for _ in range(3))
            assert "left out" in page.text()
            yield bound_row(f"that page: opening {view}", opened, "s", 2)


def bench_peer():
    """awk does far less: it only adds up the durations of each function."""
    need("awk", "taskset")
    paths = write_traces(10**7)
    program = "$1 == 0 { start[++depth] = $3 } $1 == 1 { sum[$2] += $3 - start[depth--] }"
    times = rounds(
        3,
        {
            "perfmnt": lambda: analyse(paths)[0],
            "awk": lambda: seconds([*ONE_CORE, "awk", program, *paths]),
        },
    )
    work = "spikes, 10 million text records: time"
    yield ratio_row(work, "awk summing durations", times["perfmnt"], times["awk"], None)


def bench_growth():
    need("taskset")
    small = yield from measure(10**7, write_traces(10**7), 5)
    large = yield from measure(10**8, write_traces(10**8), 1)
    yield bound_row("spikes: time a record, 100 million against 10", large / small, "times", 1.2)
    yield from page_rows()
