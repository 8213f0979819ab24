"""What watching costs a real server.

Two launches of a JVM differ by far more than the 1% that is looked for, and so do two minutes on
a shared machine. So one warm Tomcat is kept under load, and many short runs attach to it in turn,
with the interval and the placement of a run that had started it.
"""

import configparser
import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Callable, Iterator

from harness import CPUS, PERFMNT, ROOT, Missing, Row, median_ratio, need, ratio_row, rounds

JARS = "/usr/share/java/tomcat10-embed-core.jar:/usr/share/java/jakarta-annotation-api.jar"
WARM_UP_SECONDS = 10
SETTLE_SECONDS = 0.02
# One interval, so that each window holds one of perfmnt's samples.
WINDOW_SECONDS = 0.1


def wait_until(holds: Callable[[], bool], process: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + 60
    while not holds():
        if process.poll() is not None or time.monotonic() > deadline:
            raise RuntimeError(f"{process.args!r} did not get ready")
        time.sleep(0.005)


def build_example() -> None:
    """Runs the `prepare` of the Tomcat example, for the working directory."""
    example = configparser.ConfigParser(interpolation=None)
    example.read_string((ROOT / "etc/examples/tomcat.ini").read_text().replace("\\\n", ""))
    command = example["run"]["prepare"].replace("{files}", ".").replace("{jars}", JARS)
    subprocess.run(command, shell=True, check=True)


def answers(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def tomcat() -> Iterator[tuple[int, int]]:
    """Its pid and its port. With only the quick compiler, it is steady after seconds."""
    build_example()
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    java = ["java", "-XX:TieredStopAtLevel=1", "-Xmx256m", "-cp", f".:{JARS}", "Ping", str(port), "."]
    server = subprocess.Popen(["taskset", "-c", str(CPUS[-1]), *java], stderr=subprocess.DEVNULL)
    try:
        wait_until(lambda: answers(port), server)
        yield server.pid, port
    finally:
        server.terminate()
        server.wait()


@contextmanager
def wrk(port: int) -> Iterator[int]:
    """Its pid."""
    argv = ["wrk", "-t1", "-c16", "-d1h", "--timeout", "30s", f"http://127.0.0.1:{port}/ping"]
    with subprocess.Popen(["taskset", "-c", str(CPUS[0]), *argv], stdout=subprocess.PIPE) as load:
        try:
            yield load.pid
        finally:
            load.send_signal(signal.SIGINT)
        report = load.communicate()[0].decode()
    if "Requests/sec" not in report or "Non-2xx" in report or "Socket errors" in report:
        raise RuntimeError(f"wrk reported: {report}")


def seconds_a_byte(load: int) -> float:
    """wrk reads nothing but responses, and they are all of one size."""

    def read() -> tuple[float, int]:
        return time.perf_counter(), int(Path(f"/proc/{load}/io").read_text().split()[1])

    time.sleep(SETTLE_SECONDS)
    start, before = read()
    time.sleep(WINDOW_SECONDS)
    end, after = read()
    return (end - start) / max(after - before, 1)


def watched_window(pid: int, load: int, collect: str) -> float:
    Path("spec.ini").write_text(f"attach = {pid}\ninterval = 100ms\nduration = 60s\n{collect}")
    log = Path("run/log")
    with subprocess.Popen([PERFMNT, "run", "spec.ini", "-o", "run"], stdout=subprocess.DEVNULL) as run:
        try:
            wait_until(lambda: log.exists() and "attached" in log.read_text(), run)
            os.sched_setaffinity(run.pid, [CPUS[0]])
            seconds = seconds_a_byte(load)
        finally:
            run.send_signal(signal.SIGINT)
    if run.returncode != 0:
        raise RuntimeError(f"perfmnt exited with {run.returncode}")
    shutil.rmtree("run")
    return seconds


def bench_tomcat() -> Iterator[Row]:
    need("java", "javac", "wrk", "taskset")
    if not all(Path(jar).exists() for jar in JARS.split(":")):
        raise Missing("embedded Tomcat is not installed")
    if len(CPUS) < 2:
        raise Missing("needs two CPUs")
    with tomcat() as (pid, port), wrk(port) as load:
        time.sleep(WARM_UP_SECONDS)
        times = rounds(
            3000,
            {
                "default": lambda: watched_window(pid, load, ""),
                "none": lambda: watched_window(pid, load, "collect = none"),
            },
        )
    work = "Tomcat saturated by wrk, default collectors: time a request"
    yield ratio_row(work, "`collect = none`", times["default"], times["none"], 1.01, median_ratio)
