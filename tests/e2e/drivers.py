"""What the fault tests' drivers share: a mount of their own, and the checks on an ended run."""
import ctypes
import json
import os
import signal
import statistics
import subprocess
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

FINAL = {"done", "failed", "cancelled", "interrupted"}
PATIENCE_SECONDS = 90
PR_SET_CHILD_SUBREAPER = 36


def eventually(condition, what):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"never came true: {what}"
        time.sleep(0.005)
    return value


def read_proc(pid, name):
    with suppress(OSError), open(f"/proc/{pid}/{name}", errors="replace") as file:
        return file.read()
    return ""


def descendants():
    """From each living descendant's pid to its arguments. Nothing else is ever signalled."""
    children = defaultdict(list)
    for pid in filter(str.isdigit, os.listdir("/proc")):
        fields = read_proc(pid, "stat").rpartition(") ")[2].split()
        if fields and fields[0] != "Z":
            children[int(fields[1])].append(int(pid))
    found = list(children[os.getpid()])
    for pid in found:
        found += children.pop(pid, [])
    return {pid: read_proc(pid, "cmdline").split("\0") for pid in found}


def reap():
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


class Mount:
    """Makes this process a subreaper, so whatever the daemon starts stays its descendant."""

    def __init__(self, work):
        self.path, self.store = Path(work) / "mnt", Path(work) / "store"
        self.daemon = None
        assert ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0

    def __enter__(self):
        self.mount()
        return self

    def __exit__(self, *_):
        subprocess.run(["perfmnt", "unmount", self.path], timeout=PATIENCE_SECONDS)
        for pid in descendants():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def mount(self):
        subprocess.run(
            ["perfmnt", "mount", self.path, "--store", self.store, "--config", "/dev/null"],
            check=True, timeout=PATIENCE_SECONDS)
        self.daemon, = (pid for pid, argv in descendants().items() if argv[1:2] == ["mount"])

    def submit(self, spec):
        with open(self.path / "ctl", "r+b", buffering=0) as ctl:
            ctl.write(spec.encode())
            return ctl.read().decode().strip()

    def run(self, name):
        return self.path / "runs" / name

    def index(self):
        return table(self.path / "index")


def table(path):
    text = path.read_text()
    header, *rows = (line.split("\t") for line in text.splitlines())
    assert text.endswith("\n") and all(len(row) == len(header) for row in rows), f"{path} is torn"
    return [dict(zip(header, row)) for row in rows]


def pairs(path):
    return dict(line.split(" ", 1) for line in path.read_text().splitlines())


def check_ended(run):
    """Checks that an ended run's files agree, and returns its measured iterations' numbers."""
    state = (run / "state").read_text().strip()
    assert state in FINAL, f"{run} is {state}"
    assert ((run / "error").read_text() == "") == (state == "done"), f"{run}: state and error differ"

    ends = [row for row in table(run / "tables/samples.tsv") if row["metric"] == "wall_seconds"]
    complete = {row["iteration"] for row in ends}
    assert len(complete) == len(ends), f"{run} has an iteration twice"
    for path in (run / "tables").iterdir():
        stray = {row.get("iteration") for row in table(path)} - complete - {None}
        assert not stray, f"{path} has rows of the incomplete iterations {stray}"

    measured = [row for row in ends if row["kind"] == "measured"]
    times = [float(row["value"]) for row in measured]
    results = json.loads((run / "results.json").read_text())["results"]
    assert [value for result in results for value in result.get("times") or []] == times, run
    if times:
        result = pairs(run / "results/default/wall_seconds")
        assert int(result["n"]) == len(times), run
        assert abs(float(result["mean"]) / statistics.fmean(times) - 1) < 1e-9, run
    return [int(row["iteration"]) for row in measured]
