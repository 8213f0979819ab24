"""What duets decide, beside rounds that take turns and beside hyperfine.

PERFMNT_BENCH_ROUNDS sets the number of trials, and PERFMNT_BENCH_ONLY picks cases by a word in them.
"""

import contextlib
import csv
import itertools
import json
import math
import os
import random
import shutil
import statistics
import subprocess
from pathlib import Path
from typing import Iterator

from scipy import stats

from harness import CPUS, PERFMNT, WORKLOADS, Row, need, seconds
from suites.compare import share

PYTHON = "/usr/bin/python3"
NEIGHBOUR = """
import random, time
data = bytearray(32 << 20)
while True:
    end = time.time() + random.uniform(0.02, 0.3)
    while time.time() < end:
        data[::64] = bytes(len(data) // 64)
    time.sleep(random.uniform(0.02, 0.3))
"""
Interval = tuple[float, float, float]


def trials(default: int) -> int:
    return int(os.environ.get("PERFMNT_BENCH_ROUNDS", default))


def prepare_work(name: str, side: str, scale: float) -> str:
    """A command of about 100 ms, whose work is in step with the scale."""
    words = random.Random(1)

    def text(lines: int) -> str:
        rows = (f"{words.random()} {words.randrange(999)}\n" for _ in range(round(lines * scale)))
        Path(side).write_text("".join(rows), encoding="ascii")
        return side

    if name == "gzip":
        return f"gzip -c {text(60_000)}"
    if name == "sort":
        return f"sort --parallel=1 {text(200_000)}"
    if name == "Python":
        loop = f"def f():\n n = 0\n for i in range({round(2e6 * scale)}): n += i & 7\nf()\n"
        Path(side).write_text(loop, encoding="ascii")
        return f"{PYTHON} -S {side}"
    if name == "gcc":
        functions = (f"int f{i}(int x) {{ return x * {i} + x / 7; }}\n" for i in range(round(200 * scale)))
        Path(side).write_text("".join(functions), encoding="ascii")
        return f"gcc -O1 -S -xc -o {side}.s {side}"
    loop = "long n = 1; for (int i = Integer.parseInt(a[0]); i > 0; i--) n = n * 31 + (n >> 7);"
    source = f"class L {{ public static void main(String[] a) {{ {loop} System.out.println(n); }} }}"
    Path("L.java").write_text(source, encoding="ascii")
    seconds(["javac", "L.java"])
    return f"java -XX:-UsePerfData -cp . L {round(1e8 * scale)}"


@contextlib.contextmanager
def neighbour(noisy: bool) -> Iterator[None]:
    """A program on the measured CPU that sweeps the caches in bursts."""
    command = ["taskset", "-c", str(CPUS[-1]), "timeout", "3600", PYTHON, "-c", NEIGHBOUR]
    with subprocess.Popen(command if noisy else ["true"]) as process:
        try:
            yield
        finally:
            process.terminate()


def cases() -> Iterator[tuple[str, str, str]]:
    """Each program, quiet and then noisy: the case's name, and a command with 1% more work."""
    need("gzip", "sort", PYTHON, "gcc", "javac", "hyperfine", "taskset")
    for name, noisy in itertools.product(["gzip", "sort", "Python", "gcc", "JVM"], [False, True]):
        case = f"{name}, {'noisy' if noisy else 'quiet'}"
        if os.environ.get("PERFMNT_BENCH_ONLY", "") in case:
            old, new = prepare_work(name, "old", 1), prepare_work(name, "new", 1.01)
            with neighbour(noisy):
                yield case, old, new


def run(order: str, old: str, new: str, *lines: str) -> Path:
    spec = [f"cpus = {CPUS[-1]}", f"order = {order}", "keep-iterations = 0", "primary = cpu_seconds", *lines]
    spec += ["[variant old]", f"command = {old}", "[variant new]", f"command = {new}"]
    shutil.rmtree("run", ignore_errors=True)
    text = "\n".join(spec).encode()
    done = subprocess.run([PERFMNT, "run", "-", "-o", "run"], input=text, capture_output=True, check=False)
    if not Path("run/state").exists() or Path("run/state").read_text(encoding="ascii") != "done\n":
        raise RuntimeError(done.stderr.decode())
    return Path("run")


def interval(directory: Path, metric: str = "cpu_seconds") -> Interval:
    with open(directory / "tables/compare.tsv", encoding="utf-8") as table:
        row = next(row for row in csv.DictReader(table, delimiter="\t") if row["metric"] == metric)
    return float(row["low"]), float(row["ratio"]), float(row["high"])


def hyperfine_finds(old: str, new: str) -> bool:
    """By Welch's test on about ten seconds of its samples."""
    runs = str(max(round(5 / seconds(["sh", "-c", old])), 3))
    seconds(["taskset", "-c", str(CPUS[-1]), "hyperfine", "-N", "-r", runs, "--export-json", "h", old, new])
    logs = [[math.log(t) for t in r["times"]] for r in json.loads(Path("h").read_bytes())["results"]]
    test = stats.ttest_ind(*logs, equal_var=False)
    return bool(test.pvalue < 0.05 and test.statistic < 0)


def bench_one_percent() -> Iterator[Row]:
    count, found, gains = trials(10), [], []
    for case, old, new in cases():
        duets = [interval(run("duet", old, new)) for _ in range(count)]
        peers = max(count // 3, 1)
        turns = [interval(run("interleaved", old, new)) for _ in range(peers)]
        theirs = sum(hyperfine_finds(old, new) for _ in range(peers))
        widths = [statistics.median(math.log(high / low) / 2 for low, _, high in side) for side in (duets, turns)]
        found += [low > 1 for low, _, _ in duets]
        gains.append(widths[1] / widths[0])
        yield Row(
            f"1% more work, 10 s: {case}",
            f"turns: found in {sum(low > 1 for low, _, _ in turns)} of {peers}, ±{widths[1]:.2%}; hyperfine: {theirs} of {peers}",
            f"found in {sum(found[-count:])} of {count}, ±{widths[0]:.2%}",
        )
    gain = statistics.median(gains)
    yield Row("All of those", "", share(sum(found), len(found)), "90%", sum(found) >= 0.9 * len(found))
    yield Row("How much narrower the interval is, median", "turns", f"{gain:.1f}x", "5x", gain >= 5)


def bench_false_alarms() -> Iterator[Row]:
    count, command = trials(200), f"{WORKLOADS / 'arithmetic'} 5"
    results = [interval(run("duet", command, command, "iterations = 10")) for _ in range(count)]
    alarms = sum(low > 1 or high < 1 for low, _, high in results)
    within = bool(stats.binomtest(alarms, count).proportion_ci().low <= 0.05)
    yield Row("Duets that find a command unlike itself", "", share(alarms, count), "5%", within)


def bench_large_difference() -> Iterator[Row]:
    need("xz")
    commands = [f"xz -{level} -c {prepare_work('gzip', 'text', 0.3).split()[-1]}" for level in (3, 4)]
    ratios = [interval(run(order, *commands))[1] for order in ("duet", "interleaved")]
    near = abs(ratios[0] / ratios[1] - 1) <= 0.1
    yield Row("`xz -4` against `xz -3`", f"turns: {ratios[1]:.2f}x", f"{ratios[0]:.2f}x", "within 10%", near)


def bench_sleep() -> Iterator[Row]:
    count, work = trials(10), f"{WORKLOADS / 'arithmetic'} 100"
    nap = 0.05 * min(seconds(work.split()) for _ in range(5))
    old, new = f"{work}; sleep 0", f"{work}; sleep {nap:.4f}"
    gates = [(run("duet", old, new, "[gate]", "cpu_seconds = 1%") / "gate").read_text().split()[0] for _ in range(count)]
    outcomes = ", ".join(f"{gates.count(word)} {word}" for word in ("pass", "fail", "undecided"))
    yield Row("5% of sleep added, against a gate of 1% on CPU time", "", outcomes, "no pass", "pass" not in gates)
