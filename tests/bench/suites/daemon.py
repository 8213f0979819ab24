"""What the mount costs: its latency, its reads, its idle state, and being scraped."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from harness import CPUS, PERFMNT, WORKLOADS, Missing, Row, bound_row, ratio_row, rounds, seconds

MOUNT = Path("mnt")
STORE = Path("store")

SCRAPER = """
import sys, time
while True:
    open(sys.argv[1]).read()
    time.sleep(0.1)
"""


@contextmanager
def mounted() -> Iterator[float]:
    """Gives the time that mounting took."""
    if not os.access("/dev/fuse", os.R_OK | os.W_OK):
        raise Missing("/dev/fuse cannot be opened")
    took = seconds([PERFMNT, "mount", MOUNT, "--store", STORE, "--config", "/dev/null"])
    try:
        yield took
    finally:
        seconds([PERFMNT, "unmount", MOUNT])


def submit(*lines: str) -> Path:
    (MOUNT / "ctl").write_text("".join(f"{line}\n" for line in lines))
    return MOUNT / os.readlink(MOUNT / "last")


def run(*lines: str) -> Path:
    directory = submit(*lines)
    if (directory / "wait").read_text() != "done\n":
        raise RuntimeError((directory / "error").read_text())
    return directory


def field(path: Path, key: str) -> str:
    pairs = (line.split(None, 1) for line in path.read_text().splitlines())
    return next(pair[1] for pair in pairs if pair[0] == key)


def daemon_directory() -> Path:
    """In /proc. The daemon is what holds the store's lock."""
    inode = f":{(STORE / '.number').stat().st_ino}"
    locks = (line.split() for line in Path("/proc/locks").read_text().splitlines())
    return Path("/proc") / next(lock[4] for lock in locks if lock[5].endswith(inode))


def daemon_megabytes() -> float:
    return int(field(daemon_directory() / "status", "VmRSS:").split()[0]) * 1024 / 1e6


def daemon_switches() -> int:
    return sum(
        int(field(thread / "status", f"{kind}_ctxt_switches:"))
        for thread in (daemon_directory() / "task").iterdir()
        for kind in ("voluntary", "nonvoluntary")
    )


def bench_latency() -> Iterator[Row]:
    script = 'printf "command = true\\niterations = 1\\n" >"$0/ctl"; grep -qx done "$0/last/wait"'

    def after(pause: float) -> float:
        time.sleep(pause)
        return seconds(["sh", "-c", script, MOUNT])

    with mounted():
        for pause, count, when in ((0.0, 30, "back to back"), (1.5, 15, "after a pause")):
            median = statistics.median(after(pause) for _ in range(count))
            work = f"From `echo > ctl` to `wait` returning, {when}"
            yield bound_row(work, median * 1000, "ms", 200)


def read_seconds(path: Path) -> float:
    return float(subprocess.check_output([WORKLOADS / "read-loop", path, "3000"]))


def bench_reads() -> Iterator[Row]:
    def row(work: str, path: Path, at_most: float) -> Row:
        peer = Path("/proc/self/status")
        times = rounds(15, {"ours": lambda: read_seconds(path), "peer": lambda: read_seconds(peer)})
        return ratio_row(work, f"`{peer}`", times["ours"], times["peer"], at_most)

    with mounted():
        ended = run("command = true", "iterations = 1")
        yield row("Open, read and close a file of an ended run", ended / "rss", 2)
        live = submit("command = sleep 600")
        while (live / "state").read_text() != "running\n":
            time.sleep(0.01)
        yield row("Open, read and close a file of a live run", live / "rss", 6)


def bench_tar() -> Iterator[Row]:
    def archive(runs: Path) -> float:
        Path("run.tar").unlink(missing_ok=True)
        return seconds(["tar", "-C", runs, "-cf", "run.tar", "1"])

    def archive_unseen() -> float:
        with mounted():
            return archive(MOUNT / "runs")

    with mounted():
        run("command = seq 1000", "iterations = 100")
        archive(MOUNT / "runs")
        times = rounds(15, {"ours": lambda: archive(MOUNT / "runs"), "peer": lambda: archive(STORE)})
    work = "`tar` of an ended run of 100 iterations"
    yield ratio_row(f"{work}, read before", "the store", times["ours"], times["peer"], 3)
    times = rounds(15, {"ours": archive_unseen, "peer": lambda: archive(STORE)})
    yield ratio_row(f"{work}, never read", "the store", times["ours"], times["peer"], 3)


def fill_store(model: Path, count: int) -> None:
    """Only the files at the top of a run: the daemon reads no others of so many."""
    for number in range(2, count + 1):
        copy = STORE / str(number)
        copy.mkdir()
        for name in ("format", "state", "info", "progress"):
            shutil.copyfile(model / name, copy / name)


def bench_idle() -> Iterator[Row]:
    with mounted():
        yield bound_row("Idle daemon with an empty store: memory", daemon_megabytes(), "MB", 10)
        run("command = true", "iterations = 1")
    fill_store(STORE / "1", 10_000)
    work = "Idle daemon with 10,000 stored runs"
    with mounted() as took:
        yield bound_row(f"{work}: time to mount", took, "s", 1)
        if len((MOUNT / "index").read_text().splitlines()) != 10_001:
            raise RuntimeError("the index does not list every run")
        (MOUNT / "metrics.prom").read_text()
        run("command = true", "iterations = 1")
        time.sleep(1)
        before = daemon_switches()
        time.sleep(5)
        yield bound_row(f"{work}: wake-ups", daemon_switches() - before, "in 5 s", 0)
        yield bound_row(f"{work}: memory, after `index` was read", daemon_megabytes(), "MB", 20)


def bench_scraping() -> Iterator[Row]:
    if len(CPUS) < 2:
        raise Missing("it needs two CPUs")

    command = f"command = {WORKLOADS / 'arithmetic'} 200"

    def result() -> float:
        directory = run(command, "iterations = 1", f"cpus = {CPUS[-1]}")
        return float(field(directory / "results/default/wall_seconds", "mean"))

    def scraped() -> float:
        argv = ["taskset", "-c", str(CPUS[0]), sys.executable, "-Sc", SCRAPER]
        with subprocess.Popen([*argv, MOUNT / "metrics.prom"]) as scraper:
            try:
                time.sleep(0.05)
                return result()
            finally:
                scraper.terminate()

    with mounted():
        times = rounds(100, {"scraped": scraped, "alone": result})
    work = "A CPU-bound benchmark's result while `metrics.prom` is read ten times a second"
    yield ratio_row(work, "not read", times["scraped"], times["alone"], 1.01)
