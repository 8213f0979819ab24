"""What the results and the report cost: in time for a small run, and in room for a large one."""

import os
import shutil
import statistics
import time
from datetime import datetime
from pathlib import Path
from typing import Iterator

from harness import PERFMNT, WORKLOADS, Row, bound_row, open_browser, rounds, seconds

RUN = Path("run")


def run(*lines: str) -> None:
    shutil.rmtree(RUN, ignore_errors=True)
    seconds([PERFMNT, "run", "-", "-o", RUN], "\n".join(lines))


def pairs(path: Path) -> dict[str, str]:
    return dict(line.split(" ", 1) for line in path.read_text().splitlines())


def report_row(work: str) -> Row:
    return bound_row(f"report.html of {work}", (RUN / "report.html").stat().st_size / 1e6, "MB", 2)


def bench_small_run() -> Iterator[Row]:
    def milliseconds_after_the_end() -> float:
        """Until the exit, as the times of files are only as fine as the kernel's tick."""
        run("command = true", "iterations = 10")
        exited = time.time()
        info = pairs(RUN / "info")
        ended = datetime.fromisoformat(info["ended"].replace("Z", "+00:00")).timestamp()
        return (exited - ended) * 1e3

    times = rounds(30, {"results": milliseconds_after_the_end})["results"]
    work = "Writing all results of 10 iterations, report.html included, and exiting"
    yield bound_row(work, statistics.median(times), "ms", 20)


def bench_many_threads() -> Iterator[Row]:
    # The workload ends by SIGALRM.
    run(f"command = {WORKLOADS}/crowd 2000 2", "iterations = 1", "cpus = all", "ok-exit = 142")
    yield report_row("2,000 threads")


def bench_many_variants() -> Iterator[Row]:
    names = "compression_level", "block_size_in_kibibytes", "number_of_worker_threads"
    command = "command = true " + " ".join(f"--{name}={{{name}}}" for name in names)
    run(command, "iterations = 5", "warmup = 0", "[params]", *(f"{name} = 1..10" for name in names))
    yield report_row("1,000 variants")
    with open_browser() as page:
        opened = statistics.median(page.open(RUN / "report.html") for _ in range(3))
        assert len(page.find_all("#results tbody tr")) == 1000
    yield bound_row("Opening that page", opened, "s", 2)


def bench_many_iterations() -> Iterator[Row]:
    """A perfmnt measures the other, since a child of Python starts from Python's peak memory."""
    count = 1000 if "PERFMNT_BENCH_ROUNDS" in os.environ else 100_000
    Path("spec.ini").write_text(f"command = true\niterations = {count}\n")
    outer = [f"command = {PERFMNT} run spec.ini -o {RUN}", "iterations = 1", "collect = none"]
    seconds([PERFMNT, "run", "-", "-o", "outer"], "\n".join([*outer, "cpus = all"]))
    yield report_row(f"{count:,} iterations")
    peak_bytes = float(pairs(Path("outer/rss"))["peak_bytes"])
    yield bound_row("Peak memory of that run", peak_bytes / 1e6, "MB", 100)
