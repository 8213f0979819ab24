"""What the benchmarks share: timing contenders in shuffled rounds, and reporting ratios."""

import math
import os
import random
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Mapping, Sequence

from scipy import stats

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PERFMNT_BUILD", ROOT / "build")).resolve()
PERFMNT = str(BUILD / "perfmnt")
WORKLOADS = BUILD / "tests"
CPUS = sorted(os.sched_getaffinity(0))


class Missing(Exception):
    """The host lacks something that a benchmark needs."""


@dataclass
class Row:
    """One line of the table. `met` is None without a target, or if the interval holds it."""

    work: str
    beside: str
    result: str
    target: str = ""
    met: bool | None = None


def need(*programs: str) -> None:
    for program in programs:
        if not shutil.which(program):
            raise Missing(f"{program} is not installed")


def open_browser():
    """The tests' headless Chromium, for a `with` block."""
    need("chromium", "chromedriver")
    sys.path.append(str(ROOT / "tests" / "e2e"))
    try:
        from browser import Browser
    except ImportError as error:
        raise Missing("Python's selenium is not installed") from error
    return Browser()


def seconds(argv: Sequence[str | Path], stdin: str = "") -> float:
    """The wall time of a command that must succeed."""
    start = time.perf_counter()
    done = subprocess.run(
        argv, input=stdin.encode(), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False
    )
    elapsed = time.perf_counter() - start
    if done.returncode != 0:
        raise RuntimeError(f"{argv} exited with {done.returncode}: {done.stderr.decode()[-2000:]}")
    return elapsed


def rounds(count: int, contenders: Mapping[str, Callable[[], float]]) -> dict[str, list[float]]:
    """Each contender's values, from rounds in which all run once, in a new order each time."""
    values: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(int(os.environ.get("PERFMNT_BENCH_ROUNDS", count))):
        for name in random.sample(list(contenders), len(contenders)):
            values[name].append(contenders[name]())
    return values


def ratio(ours: Sequence[float], theirs: Sequence[float]) -> tuple[float, float, float]:
    """The ratio of geometric means, paired by round, and its 95% interval."""
    logs = [math.log(a / b) for a, b in zip(ours, theirs, strict=True)]
    mean = statistics.fmean(logs)
    half = stats.t.ppf(0.975, len(logs) - 1) * statistics.stdev(logs) / math.sqrt(len(logs))
    return math.exp(mean), math.exp(mean - half), math.exp(mean + half)


def median_ratio(ours: Sequence[float], theirs: Sequence[float]) -> tuple[float, float, float]:
    """The median of the rounds' ratios, and its 95% interval. A few stalls do not move it."""
    ratios = sorted(a / b for a, b in zip(ours, theirs, strict=True))
    outside = max(int(stats.binom.ppf(0.025, len(ratios), 0.5)) - 1, 0)
    return statistics.median(ratios), ratios[outside], ratios[-1 - outside]


def ratio_row(
    work: str,
    beside: str,
    ours: Sequence[float],
    theirs: Sequence[float],
    at_most: float | None,
    estimate: Callable[[Sequence[float], Sequence[float]], tuple[float, float, float]] = ratio,
) -> Row:
    value, low, high = estimate(ours, theirs)
    digits = 4 if high / low < 1.03 else 3
    row = Row(work, beside, f"{value:#.{digits}g}x ({low:#.{digits}g} to {high:#.{digits}g})")
    if at_most is not None:
        row.target = f"at most {at_most:g}x"
        row.met = None if low <= at_most < high else high <= at_most
    return row


def bound_row(work: str, value: float, unit: str, at_most: float) -> Row:
    return Row(work, "", f"{value:.3g} {unit}", f"at most {at_most:g} {unit}", value <= at_most)
