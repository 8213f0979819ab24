"""What [why] costs: the measured iterations, the explained ones, and perfmnt's memory."""

import csv
import itertools
import os
import statistics
import subprocess
from pathlib import Path

from harness import CPUS, PERFMNT, ROOT, WORKLOADS, Missing, Row
from harness import bound_row, need, ratio_row, rounds, seconds

NUMBERS = itertools.count()
PING_PONG = [str(WORKLOADS / "ping-pong"), "50000"]


def need_bpf():
    if os.geteuid() != 0:
        raise Missing("BPF needs root")


def spec(command, *lines):
    return "\n".join([f"command = {command}", f"cpus = {CPUS[-1]}", *lines, ""])


def run(text):
    out = Path(f"run-{next(NUMBERS)}")
    seconds([PERFMNT, "run", "-", "-o", out], text)
    return out


def rows(out, table):
    with open(out / "tables" / table) as file:
        return list(csv.DictReader(file, delimiter="\t"))


def sample(out, kind, metric):
    return statistics.fmean(
        float(row["value"])
        for row in rows(out, "samples.tsv")
        if row["kind"] == kind and row["metric"] == metric
    )


def own_seconds(out, kind):
    """The wall time of a command on one CPU, less what other programs took of that CPU."""
    return sample(out, kind, "cpu_seconds")


def explained(command):
    return own_seconds(run(spec(command, "iterations = 0", "[why]", "iterations = 1")), "explained")


def measured(command, *lines):
    return own_seconds(run(spec(command, "iterations = 1", *lines)), "measured")


def bench_compile():
    """CPU time, as the compiler never waits. The interrupts that take samples are in it."""
    need("gcc")
    need_bpf()
    command = f"gcc -O2 -c {ROOT}/tests/workloads/planted.c -o planted.o"
    times = rounds(
        100,
        {
            "explained": lambda: explained(command),
            "measured": lambda: measured(command),
        },
    )
    yield ratio_row(
        "A compile, explained: CPU time", "Measured", times["explained"], times["measured"], 1.05
    )


def bench_ping_pong():
    need("perf", "taskset")
    need_bpf()
    command = " ".join(PING_PONG)

    def under_perf():
        """perf sched record runs beside an ordinary iteration that collects nothing."""
        out = Path(f"run-{next(NUMBERS)}")
        text = spec(command, "iterations = 1", "collect = none")
        seconds(["perf", "sched", "record", "-o", "sched.data", PERFMNT, "run", "-", "-o", out], text)
        return own_seconds(out, "measured")

    times = rounds(
        20,
        {
            "explained": lambda: explained(command),
            "perf": under_perf,
            "bare": lambda: measured(command, "collect = none"),
            "plain": lambda: measured(command),
            "with": lambda: measured(command, "[why]", "iterations = 1"),
        },
    )
    work = "The ping-pong, explained: CPU time"
    yield ratio_row(work, "`perf sched record`", times["explained"], times["perf"], 1)
    yield ratio_row(work, "`collect = none`", times["explained"], times["bare"], None)
    yield ratio_row(
        "Its measured iterations, with `[why]`", "Without", times["with"], times["plain"], 1.05
    )


def usage_for(switches):
    """perfmnt's peak memory in MB and its own CPU time, and the share that is unexplained."""
    out = Path(f"run-{next(NUMBERS)}")
    command = f"{PING_PONG[0]} {switches // 2}"
    with subprocess.Popen(
        [PERFMNT, "run", "-", "-o", out], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
    ) as process:
        process.stdin.write(spec(command, "iterations = 0", "[why]", "iterations = 1").encode())
        process.stdin.close()
        usage = os.wait4(process.pid, 0)[2]
    parts = [(row["state"], float(row["seconds"])) for row in rows(out, "why.tsv")]
    unexplained = sum(size for state, size in parts if state == "unexplained")
    cpu = usage.ru_utime + usage.ru_stime - sample(out, "explained", "cpu_seconds")
    return usage.ru_maxrss * 1024 / 1e6, cpu, unexplained / sum(size for _, size in parts)


def bench_switches():
    need_bpf()
    small = [usage_for(250_000) for _ in range(3)]
    large = [usage_for(1_000_000) for _ in range(3)]
    yield bound_row("Peak memory for a million switches", max(each[0] for each in large), "MB", 200)
    yield ratio_row(
        "perfmnt's CPU time for them",
        "For a quarter as many",
        [each[1] for each in large],
        [each[1] for each in small],
        4.4,
    )
    yield Row("Unexplained of them", "", f"{100 * max(each[2] for each in large):.1f}%")
