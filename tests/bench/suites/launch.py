"""What perfmnt itself costs for each iteration, on the shortest command there is."""

import json
import shutil
import statistics
from collections import defaultdict
from pathlib import Path
from typing import Iterator

from harness import PERFMNT, Row, bound_row, need, ratio_row, rounds, seconds


def spec(iterations: int, *lines: str) -> str:
    return "\n".join(["command = /bin/true", f"iterations = {iterations}", *lines])


def median_in(path: str) -> float:
    return json.loads(Path(path).read_text())["results"][0]["median"]


def bench_true() -> Iterator[Row]:
    need("hyperfine", "perf")
    medians: dict[str, list[float]] = defaultdict(list)

    def ours(name: str, *lines: str) -> float:
        # A new directory each time: deleting one would leave the file system work to do.
        out = f"{name}-{len(medians[name])}"
        elapsed = seconds([PERFMNT, "run", "-", "-o", out], spec(1000, *lines))
        medians[name].append(median_in(f"{out}/results.json"))
        return elapsed

    def hyperfine() -> float:
        elapsed = seconds("hyperfine -N -r 1000 --style none --export-json h.json /bin/true".split())
        medians["hyperfine"].append(median_in("h.json"))
        return elapsed

    times = rounds(
        12,
        {
            "default": lambda: ours("default"),
            "none": lambda: ours("none", "collect = none"),
            "hyperfine": hyperfine,
            "perf": lambda: seconds("perf stat -r 1000 /bin/true".split()),
        },
    )
    work = "1,000 iterations of `/bin/true`, start to finish"
    peer = "`hyperfine -N`"
    yield ratio_row(work, "`perf stat -r 1000`", times["default"], times["perf"], 1)
    yield ratio_row(work, peer, times["default"], times["hyperfine"], 1.25)
    yield ratio_row("The same with `collect = none`", peer, times["none"], times["hyperfine"], 1.25)
    yield ratio_row("The median that it reports", peer, medians["none"], medians["hyperfine"], 1)


def bench_growth() -> Iterator[Row]:
    need("/usr/bin/time")
    peaks_kib: list[int] = []

    def ours(iterations: int) -> float:
        shutil.rmtree("run", ignore_errors=True)
        measure_peak = ["/usr/bin/time", "-f", "%M", "-o", "peak"]
        elapsed = seconds([*measure_peak, PERFMNT, "run", "-", "-o", "run"], spec(iterations))
        peaks_kib.append(int(Path("peak").read_text()))
        return elapsed

    def few() -> float:
        """Several, as one short run catches too little of how the machine's speed varies."""
        return statistics.fmean(ours(10_000) for _ in range(5))

    times = rounds(8, {"many": lambda: ours(100_000), "few": few})
    yield ratio_row("100,000 iterations", "10,000", times["many"], times["few"], 11)
    yield bound_row("Peak RSS of perfmnt in those", max(peaks_kib) * 1024 / 1e6, "MB", 100)
