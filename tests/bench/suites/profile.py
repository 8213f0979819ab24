"""What a profile costs, beside perf."""

import os
import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp
from typing import Iterator, Sequence

from harness import CPUS, PERFMNT, ROOT, Row, bound_row, need, ratio_row, rounds

MILLION = 1_000_000
FAST_HZ = 50_000
PERF_RECORD = ["perf", "record", "-q", "-N", "-g", "-o", "perf.data"]


@dataclass
class Cost:
    wall_seconds: float
    # Of the tool's own process, with all its threads and none of its children.
    cpu_seconds: float


def cost(argv: Sequence[str], stdin: str = "") -> Cost:
    """@stdin may hold PID, which becomes the tool's."""
    start = time.perf_counter()
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True) as tool:
        assert tool.stdin
        tool.stdin.write(stdin.replace("PID", str(tool.pid)))
        tool.stdin.close()
        os.waitid(os.P_PID, tool.pid, os.WEXITED | os.WNOWAIT)
        wall = time.perf_counter() - start
        # The id of a process's CPU clock, as clock_getcpuclockid() makes it.
        cpu = time.clock_gettime(~tool.pid << 3 | 2)
    if tool.returncode != 0:
        raise RuntimeError(f"{argv} exited with {tool.returncode}")
    return Cost(wall, cpu)


def profile(command: str, keys: str) -> tuple[Cost, int, int]:
    """The cost, the samples and perfmnt's peak RSS in KiB."""
    run = Path(mkdtemp(dir=".")) / "run"
    spec = f"""command = {command}
        cpus = {CPUS[-1]}
        iterations = 0
        publish = grep VmHWM /proc/PID/status >peak
        [profile]
        {keys}"""
    spent = cost([PERFMNT, "run", "-", "-o", str(run)], spec)
    stacks = (run / "iterations/1/profile/all.folded").read_text().splitlines()
    samples = sum(int(stack.rpartition(" ")[2]) for stack in stacks)
    return spent, samples, int(Path("peak").read_text().split()[1])


def bench_overhead() -> Iterator[Row]:
    need("perf", "gzip", "bash")
    Path("text").write_text("".join(f"{n * n}\n" for n in range(MILLION)))
    Path("work").write_text("TIMEFORMAT=%R; { time gzip -6 <text >/dev/null; } 2>seconds")
    costs: dict[str, list[Cost]] = {"ours": [], "perf": []}

    def ours() -> float:
        costs["ours"].append(profile("bash work", "frequency = 99")[0])
        return float(Path("seconds").read_text())

    def perf() -> float:
        pinned = ["taskset", "-c", str(CPUS[-1]), "bash", "work"]
        costs["perf"].append(cost([*PERF_RECORD, "-F", "99", *pinned]))
        return float(Path("seconds").read_text())

    inside = rounds(10, {"ours": ours, "perf": perf})
    beside = "`perf record -g`"
    yield ratio_row("gzip's own time at 99 Hz", beside, inside["ours"], inside["perf"], None)
    for work, field in (("whole run", "wall_seconds"), ("profiler's CPU time", "cpu_seconds")):
        values = {name: [getattr(one, field) for one in costs[name]] for name in costs}
        yield ratio_row(f"gzip at 99 Hz, {work}", beside, values["ours"], values["perf"], 1)


def bench_million() -> Iterator[Row]:
    """perfmnt names samples as they come, so all its CPU time in the run is counted."""
    need("perf", "cc")
    source = ROOT / "tests/workloads/three-to-one.c"
    subprocess.run(["cc", "-O2", "-fno-omit-frame-pointer", "-o", "deep", source], check=True)
    milliseconds = 1000 * MILLION // FAST_HZ
    command = f"./deep {milliseconds} 12"
    # At this rate, a hardware event could make the kernel lower its limit for good.
    keys = f"event = cpu-clock\nfrequency = {FAST_HZ}"
    cost([*PERF_RECORD, "-e", "cpu-clock", "-F", str(FAST_HZ), *command.split()])
    stats = subprocess.run(
        ["perf", "report", "-i", "perf.data", "--stats"], capture_output=True, text=True, check=True
    )
    recorded = int(re.findall(r"SAMPLE events:\s+(\d+)", stats.stdout)[0])
    theirs = cost(["perf", "script", "-i", "perf.data"]).cpu_seconds
    spent, samples, peak = profile(command, keys)
    ratio = (spent.cpu_seconds / samples) / (theirs / recorded)
    yield Row(
        f"{samples:,} samples of 16 frames to a graph, CPU time",
        f"`perf script` on {recorded:,}",
        f"{ratio:#.3g}x ({spent.cpu_seconds:.2f} s against {theirs:.1f} s, one run)",
        "at most 0.2x",
        ratio <= 0.2,
    )
    _, few, small_peak = profile(f"./deep {milliseconds // 20} 12", keys)
    growth = (peak - small_peak) / 1024
    yield bound_row(f"peak RSS's growth from {few:,} samples to {samples:,}", growth, "MiB", 2)
