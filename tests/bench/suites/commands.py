"""The commands on a store: how long a listing takes, and how much a run of `bench` keeps."""

import os
import shutil
import statistics
from pathlib import Path
from typing import Iterator

from harness import PERFMNT, Row, bound_row, need, ratio_row, rounds, seconds

RUNS = 10_000
LISTED_FILES = ["format", "info", "state", "summary", "tables/variants.tsv"]


def bench_list() -> Iterator[Row]:
    seconds([PERFMNT, "-r", "3", "--store", "store", "true a", "true b"])
    for number in range(2, RUNS + 1):
        os.makedirs(f"store/{number}/tables")
        for name in LISTED_FILES:
            shutil.copyfile(f"store/1/{name}", f"store/{number}/{name}")
    times = rounds(
        7,
        {
            "list": lambda: seconds([PERFMNT, "list", "--store", "store"]),
            "head": lambda: seconds(["sh", "-c", "head -qn 1 store/*/summary"]),
        },
    )
    work = f"`perfmnt list` of {RUNS:,} runs"
    yield bound_row(work, statistics.median(times["list"]), "s", 1)
    yield ratio_row(work, "`head -n 1` of each summary", times["list"], times["head"], None)


def bench_size() -> Iterator[Row]:
    need("gzip")
    Path("f").write_bytes(Path(PERFMNT).read_bytes()[:20_000])
    seconds([PERFMNT, "gzip -1 -c f", "gzip -9 -c f", "-o", "run"])
    paths = list(Path("run").rglob("*"))
    work = "A run of `perfmnt bench` with two very short commands"
    yield bound_row(work, sum(path.stat().st_blocks * 512 for path in paths) / 1e6, "MB", 1)
    yield bound_row(work, len(paths), "files", 150)
