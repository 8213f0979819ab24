"""How often a comparison is wrong on this machine, beside running one command after the other."""

import csv
import json
import math
import os
import shutil
import subprocess
from pathlib import Path
from typing import Iterator

from scipy import stats

from harness import CPUS, PERFMNT, Row, need, seconds

TRIALS = int(os.environ.get("PERFMNT_BENCH_ROUNDS", 60))
SAMPLES = 30


def counting(steps: int) -> str:
    return f"awk 'BEGIN {{ while (i < {steps}) i++ }}'"


def perfmnt_interval(old: str, new: str, *settings: str) -> tuple[float, float]:
    lines = [f"cpus = {CPUS[-1]}", "keep-iterations = 0", "shell = no", *settings]
    lines += ["[variant old]", f"command = {old}", "[variant new]", f"command = {new}"]
    shutil.rmtree("run", ignore_errors=True)
    seconds([PERFMNT, "run", "-", "-o", "run"], "\n".join(lines))
    with open("run/tables/compare.tsv", encoding="utf-8") as table:
        rows = {row["metric"]: row for row in csv.DictReader(table, delimiter="\t")}
    return float(rows["wall_seconds"]["low"]), float(rows["wall_seconds"]["high"])


def hyperfine_differs(old: str, new: str) -> bool:
    """By Welch's test at 95% on the logarithms of its samples."""
    pinned = ["taskset", "-c", str(CPUS[-1])]
    seconds([*pinned, "hyperfine", "-N", "-r", str(SAMPLES), "--export-json", "h.json", old, new])
    results = json.loads(Path("h.json").read_text(encoding="utf-8"))["results"]
    logs = [[math.log(time) for time in result["times"]] for result in results]
    return stats.ttest_ind(*logs, equal_var=False).pvalue < 0.05


def share(count: int, trials: int) -> str:
    low, high = stats.binomtest(count, trials).proportion_ci()
    return f"{count} of {trials} ({low:.0%} to {high:.0%})"


def bench_false_alarms() -> Iterator[Row]:
    need("hyperfine", "awk", "taskset")
    command = counting(40_000)
    ours = theirs = 0
    for _ in range(TRIALS):
        low, high = perfmnt_interval(command, command, f"iterations = {SAMPLES}")
        ours += low > 1 or high < 1
        theirs += hyperfine_differs(command, command)
    yield Row(
        f"Differences found between a command and itself, {SAMPLES} samples a side",
        f"hyperfine's samples and Welch's test: {share(theirs, TRIALS)}",
        share(ours, TRIALS),
        "interval reaches down to 6%",
        bool(stats.binomtest(ours, TRIALS).proportion_ci().low <= 0.06),
    )


def bench_gate() -> Iterator[Row]:
    """At a limit of 0% a command is exactly at the limit, so `pass` is as wrong as `fail`."""
    need("awk")
    trials = int(os.environ.get("PERFMNT_BENCH_ROUNDS", 200))
    command = counting(20_000)
    lines = [f"cpus = {CPUS[-1]}", "keep-iterations = 0", "shell = no", "budget = 300ms"]
    lines += ["[gate]", "wall_seconds = 0%"]
    lines += ["[variant old]", f"command = {command}", "[variant new]", f"command = {command}"]
    ours = naive = looks = 0
    for _ in range(trials):
        shutil.rmtree("run", ignore_errors=True)
        argv = [PERFMNT, "run", "-", "-o", "run"]
        subprocess.run(argv, input="\n".join(lines).encode(), capture_output=True, check=False)
        exported = json.loads(Path("run/results.json").read_text(encoding="utf-8"))
        if exported["state"] != "done":
            raise RuntimeError(exported["error"])
        ours += exported["gate"]["outcome"] != "undecided"
        old, new = (result["times"] for result in exported["results"])
        logs = [math.log(a / b) for a, b in zip(new, old, strict=True)]
        naive += any(stats.ttest_1samp(logs[:n], 0).pvalue < 0.05 for n in range(5, len(logs) + 1))
        looks += len(logs)
    yield Row(
        f"A gate that stops early, a command against itself: trials decided, in {looks // trials} rounds",
        f"a t-test after each round: {share(naive, trials)}",
        share(ours, trials),
        "interval reaches down to 5%",
        bool(stats.binomtest(ours, trials).proportion_ci().low <= 0.05),
    )


def bench_true_difference() -> Iterator[Row]:
    need("awk")
    trials = max(TRIALS // 10, 1)
    found = sum(
        perfmnt_interval(counting(400_000), counting(420_000))[0] > 1
        for _ in range(trials)
    )
    yield Row(
        "5% more work found to be slower, with the default `iterations` and `budget`",
        "",
        share(found, trials),
        "at least 90%",
        found >= 0.9 * trials,
    )
