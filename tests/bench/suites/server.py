"""What watching costs a real server.

Two launches of a JVM differ by far more than the 1% that is looked for, and so do two minutes on
a shared machine. So one warm Tomcat takes many short pulses of wrk, each under a run of its own
that attaches to it, with the interval and the placement of a run that had started it.
"""

import configparser
import os
import re
import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Callable, Iterator

from harness import CPUS, PERFMNT, ROOT, Missing, Row, need, ratio_row, rounds

JARS = "/usr/share/java/tomcat10-embed-core.jar:/usr/share/java/jakarta-annotation-api.jar"
WARM_UP_SECONDS = 8
PULSE_SECONDS = 0.25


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


def run_wrk(port: int, seconds: float) -> str:
    """wrk takes only whole seconds, but reports as usual when it is interrupted."""
    wrk = ["wrk", "-t1", "-c16", "-d60s", f"http://127.0.0.1:{port}/ping"]
    with subprocess.Popen(["taskset", "-c", str(CPUS[0]), *wrk], stdout=subprocess.PIPE) as load:
        time.sleep(seconds)
        load.send_signal(signal.SIGINT)
        return load.communicate()[0].decode()


def seconds_a_request(port: int) -> float:
    report = run_wrk(port, PULSE_SECONDS)
    rate = re.search(r"Requests/sec: *(\S+)", report)
    if not rate or "Non-2xx" in report or "Socket errors" in report:
        raise RuntimeError(f"wrk reported: {report}")
    return 1 / float(rate[1])


def watched_pulse(pid: int, port: int, collect: str) -> float:
    Path("spec.ini").write_text(f"attach = {pid}\ninterval = 100ms\nduration = 60s\n{collect}")
    log = Path("run/log")
    with subprocess.Popen([PERFMNT, "run", "spec.ini", "-o", "run"], stdout=subprocess.DEVNULL) as run:
        try:
            wait_until(lambda: log.exists() and "attached" in log.read_text(), run)
            os.sched_setaffinity(run.pid, [CPUS[0]])
            seconds = seconds_a_request(port)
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
    with tomcat() as (pid, port):
        run_wrk(port, WARM_UP_SECONDS)
        times = rounds(
            300,
            {
                "default": lambda: watched_pulse(pid, port, ""),
                "none": lambda: watched_pulse(pid, port, "collect = none"),
            },
        )
    work = "Tomcat saturated by wrk, default collectors: time a request"
    yield ratio_row(work, "`collect = none`", times["default"], times["none"], 1.01)
