"""Reading a command's output: with [metrics], and with `format`."""

import shutil
import statistics
import subprocess
import time
from pathlib import Path

from harness import PERFMNT, bound_row, need, ratio_row, rounds, seconds

LINES = 10**6
PATTERNS = """[metrics]
score = ^score: ([\\d.]+)
max.pause = ^pause ([\\d.]+) *(\\S+)
count.errors = ERROR
"""


def run(lines):
    shutil.rmtree("run", ignore_errors=True)
    return seconds([PERFMNT, "run", "-", "-o", "run"], f"command = cat out\niterations = 1\n{lines}")


def bench_lines():
    need("awk")
    chatter = "2026-01-01 12:00:00 \033[32mINFO\033[0m request 4711 served in 12 ms\n"
    ending = "score: 41.5\nBenchmarkA\t10\t125 ns/op\n"
    Path("out").write_text(chatter * LINES + ending)
    awk = ["awk", "/^score: / { s = $2 } /^pause / { p = $2 } /ERROR/ { n++ }", "out"]
    times = rounds(
        5,
        {
            "patterns": lambda: run(PATTERNS),
            "auto": lambda: run("format = auto"),
            "awk": lambda: seconds(awk),
        },
    )
    work = "a million coloured lines of output"
    yield bound_row(f"{work}, three patterns", statistics.median(times["patterns"]), "s", 1)
    yield ratio_row(f"{work}, three patterns", "awk", times["patterns"], times["awk"], None)
    yield bound_row(f"{work}, format = auto", statistics.median(times["auto"]), "s", 1)

    Path("out").write_text("pause 12.5 ms\n" * LINES)
    taken = statistics.median(run(PATTERNS) for _ in range(3))
    yield bound_row("a million lines that all match, with a unit", taken, "s", 1)


def write_benchmarks(count):
    row = "BenchmarkN{}-2\t10\t125 ns/op\t64 B/op\t1 allocs/op\n"
    Path("out").write_text("".join(row.format(number) for number in range(count)))


def bench_benchmarks():
    spec = "command = cat out\nformat = go\niterations = 10\n[variant a]\n[variant b]\n"

    def compare(count):
        write_benchmarks(count)
        shutil.rmtree("run", ignore_errors=True)
        return seconds([PERFMNT, "run", "-", "-o", "run"], spec)

    times = rounds(3, {"1000": lambda: compare(1000), "100": lambda: compare(100)})
    work = "1,000 benchmarks of two variants in 10 rounds, start to finish"
    yield ratio_row(work, "100 benchmarks", times["1000"], times["100"], 11)

    write_benchmarks(10000)
    start = time.perf_counter()
    done = subprocess.run(
        [PERFMNT, "run", "-", "-o", "many"], input=spec, text=True, capture_output=True, check=False
    )
    assert "limit of 1000 benchmarks" in done.stdout + done.stderr
    yield bound_row("refusing 10,000 benchmarks", time.perf_counter() - start, "s", 1)
