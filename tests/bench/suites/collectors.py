"""What watching costs the program that is watched, and the supervisor."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator, Sequence

from harness import (
    BUILD,
    CPUS,
    ROOT,
    WORKLOADS,
    Missing,
    Row,
    bound_row,
    median_ratio,
    need,
    ratio_row,
    rounds,
)

PINNED = ["taskset", "-c", str(CPUS[-1])]
# As perfmnt starts commands. The scheduler shares a busy CPU out by session.
OWN_SESSION = ["setsid", "--wait"]
OTHER_USER = ["setpriv", "--reuid", "60001", "--regid", "60001", "--clear-groups"]
UNPRIVILEGED = OTHER_USER if os.geteuid() == 0 else []
RIGHTS = {"BPF": [], "without root": UNPRIVILEGED} if UNPRIVILEGED else {"without root": []}
PING_PONG = ["./ping-pong", "12000"]


def share_programs() -> None:
    """The checkout may be closed to other users."""
    for program in (BUILD / "perfmnt", BUILD / "perfmnt-launcher"):
        shutil.copy(program, ".")
    for program in ("arithmetic", "ping-pong", "crowd"):
        shutil.copy(WORKLOADS / program, ".")


def output(argv: Sequence[str], stdin: str = "") -> str:
    return subprocess.run(argv, input=stdin, capture_output=True, text=True, check=True).stdout


def run(rights: Sequence[str], *lines: str) -> Path:
    shutil.rmtree("out", ignore_errors=True)
    output([*rights, "./perfmnt", "run", "-", "-o", "out"], "\n".join(lines))
    return Path("out")


def once(rights: Sequence[str], argv: Sequence[str], *lines: str) -> Path:
    command = f"command = {' '.join(argv)}"
    return run(rights, command, f"cpus = {CPUS[-1]}", "iterations = 1", *lines)


def metric(out: Path, name: str) -> float:
    rows = (line.split("\t") for line in (out / "tables/samples.tsv").read_text().splitlines())
    return next(float(row[5]) for row in rows if row[4] == name)


def bench_ping_pong() -> Iterator[Row]:
    """Each contender gives the time that the program itself has measured."""
    need("perf")
    share_programs()
    estimates: dict[str, list[float]] = {name: [] for name in RIGHTS}
    warned = dict.fromkeys(RIGHTS, True)

    def watched(name: str) -> float:
        out = once(RIGHTS[name], PING_PONG)
        if name == "BPF" and "tenancy_source bpf" not in (out / "info").read_text():
            raise Missing("BPF is not available")
        wall = metric(out, "wall_seconds")
        estimates[name].append(wall / (wall - metric(out, "overhead_seconds")))
        warned[name] &= "watching cost" in (out / "warnings").read_text()
        return float((out / "iterations/1/stdout").read_text())

    times = rounds(
        500,
        {
            "bare": lambda: float(output([*OWN_SESSION, *PINNED, *PING_PONG])),
            "perf": lambda: float(output([*OWN_SESSION, "perf", "stat", *PINNED, *PING_PONG])),
            **{name: lambda name=name: watched(name) for name in RIGHTS},
        },
    )
    for name in RIGHTS:
        work = f"Pipe ping-pong on one CPU, {name}"
        target = 1.15 if name == "BPF" else 1.5
        row = ratio_row(work, "the bare program", times[name], times["bare"], target)
        if name == "BPF":
            yield row
            yield ratio_row(work, "`perf stat`", times[name], times["perf"], 1)
        else:
            row.target, row.met = f"{row.target}, with the warning", row.met and warned[name]
            yield row
        ones = [1.0] * len(estimates[name])
        work += ": the run's own estimate"
        yield ratio_row(work, "the bare program", estimates[name], ones, None)


def bench_user_of_root_mount() -> Iterator[Row]:
    need("perf")
    if not UNPRIVILEGED:
        raise Missing("needs root")
    share_programs()
    spec = f"command = {' '.join(PING_PONG)}\ncpus = {CPUS[-1]}\niterations = 1\n"
    submit = "cat >mnt/ctl && cat mnt/last/wait mnt/last/info mnt/last/iterations/1/stdout"

    def submitted() -> float:
        text = output([*OTHER_USER, "sh", "-c", submit], spec)
        if not text.startswith("done") or "tenancy_source bpf" not in text:
            raise RuntimeError(f"the run did not use BPF: {text}")
        return float(text.split()[-1])

    mount = ["./perfmnt", "mount", "mnt", "--store", "store", "--config", "/dev/null"]
    output(["env", "SUDO_UID=60001", *mount])
    try:
        times = rounds(
            500,
            {
                "bare": lambda: float(output([*OWN_SESSION, *PINNED, *PING_PONG])),
                "perf": lambda: float(output([*OWN_SESSION, "perf", "stat", *PINNED, *PING_PONG])),
                "ours": submitted,
            },
        )
    finally:
        output(["./perfmnt", "unmount", "mnt"])
    work = "Pipe ping-pong on one CPU, submitted by a user to root's mount"
    yield ratio_row(work, "the bare program", times["ours"], times["bare"], 1.08)
    yield ratio_row(work, "`perf stat`", times["ours"], times["perf"], 1)


def bench_many_cpus() -> Iterator[Row]:
    """Time in an arm64 guest counts instructions, but idle time is the host's: so medians."""
    need("qemu-system-aarch64")
    script = ROOT / "tests/bench/many-cpus"
    guest = [str(ROOT / "scripts/guest"), "run", "--arch", "arm64", "--cpus", "48"]
    times: dict[str, list[float]] = {}
    for line in output([*guest, "--timeout", "1800", str(script)]).splitlines():
        name, seconds = line.split("\t")
        times.setdefault(name, []).append(float(seconds))
    none = times.pop("none")
    for name, values in times.items():
        work = f"Starting 20 threads on 48 emulated CPUs, {name}"
        target = 1.25 if name == "BPF" else None
        yield ratio_row(work, "`collect = none`", values, none, target, median_ratio)


def bench_cpu_bound() -> Iterator[Row]:
    share_programs()
    argv = ["./arithmetic", "200"]
    times = rounds(
        120,
        {
            "none": lambda: metric(once([], argv, "collect = none"), "wall_seconds"),
            **{
                name: lambda rights=rights: metric(once(rights, argv), "wall_seconds")
                for name, rights in RIGHTS.items()
            },
        },
    )
    for name in RIGHTS:
        work = f"A CPU-bound program, {name}"
        yield ratio_row(work, "`collect = none`", times[name], times["none"], 1.01)


@contextmanager
def started(
    argv: Sequence[str], stdout: int = subprocess.DEVNULL
) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(argv, stdout=stdout) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)


@contextmanager
def crowd() -> Iterator[int]:
    """2,000 threads, each of which wakes every five seconds."""
    share_programs()
    with started([*UNPRIVILEGED, "./crowd", "2000", "600"], subprocess.PIPE) as process:
        assert process.stdout and process.stdout.readline() == b"ready\n"
        try:
            yield process.pid
        finally:
            process.kill()


def watcher(rights: Sequence[str], pid: int) -> list[str]:
    shutil.rmtree("out", ignore_errors=True)
    Path("attach.ini").write_text(f"attach = {pid}\nduration = 60s\n")
    return [*rights, "./perfmnt", "run", "attach.ini", "-o", "out"]


def await_attachment(process: subprocess.Popen[bytes]) -> None:
    log = Path("out/log")
    while not (log.exists() and "attached to" in log.read_text()):
        if process.poll() is not None:
            raise RuntimeError("perfmnt did not attach")
        time.sleep(0.002)


def bench_attach() -> Iterator[Row]:
    with crowd() as pid:
        for name, rights in RIGHTS.items():
            times = []
            for _ in range(5):
                argv, start = watcher(rights, pid), time.perf_counter()
                with started(argv) as process:
                    await_attachment(process)
                    times.append(time.perf_counter() - start)
            yield bound_row(f"Attaching to 2,000 threads, {name}, slowest of 5", max(times), "s", 1)


def steady_cpu_ns(argv: Sequence[str]) -> float:
    """What a program uses in two seconds, once it is under way."""

    def clock(pid: int) -> int:
        tasks = Path(f"/proc/{pid}/task").iterdir()
        return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks)

    with started(argv) as process:
        time.sleep(1.5)
        before = clock(process.pid)
        time.sleep(2)
        return clock(process.pid) - before


def bench_idle_threads() -> Iterator[Row]:
    need("pidstat")
    with crowd() as pid:
        used = rounds(
            8,
            {
                "pidstat": lambda: steady_cpu_ns(["pidstat", "-t", "-p", str(pid), "1"]),
                **{
                    name: lambda rights=rights: steady_cpu_ns(watcher(rights, pid))
                    for name, rights in RIGHTS.items()
                },
            },
        )
    for name in RIGHTS:
        work = f"Supervisor's CPU while watching 2,000 mostly idle threads, {name}"
        yield ratio_row(work, "`pidstat -t 1`", used[name], used["pidstat"], 0.1)
