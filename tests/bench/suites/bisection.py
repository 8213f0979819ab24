"""Whether perfmnt bisect finds a small regression."""

import os
import random
import statistics
import subprocess
import time
from pathlib import Path
from typing import Iterator

from harness import PERFMNT, Row, bound_row, need

COMMITS = 32
INPUT_BYTES = 600_000


def git(repository: str, *arguments: str) -> str:
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
    return subprocess.check_output(["git", "-C", repository, *identity, *arguments], text=True).strip()


def make_history(repository: str, culprit: int) -> list[str]:
    """From the culprit on, gzip gets 3% more to compress."""
    git(".", "init", "-q", repository)
    for number in range(COMMITS + 1):
        size = round(INPUT_BYTES * (1.03 if number >= culprit else 1))
        Path(repository, "size").write_text(f"{size}\n")
        git(repository, "add", "size")
        git(repository, "commit", "-q", "--allow-empty", "-m", str(number))
    return git(repository, "rev-list", "--reverse", "HEAD").split()


def bench_three_percent() -> Iterator[Row]:
    need("git", "gzip")
    trials = int(os.environ.get("PERFMNT_BENCH_ROUNDS", 20))
    words = [f"{random.getrandbits(24):x}" for _ in range(2000)]
    corpus = Path("corpus").resolve()
    corpus.write_text(" ".join(random.choices(words, k=INPUT_BYTES // 5)))
    right, undecided, times = 0, 0, []
    for trial in range(trials):
        culprit = random.randint(1, COMMITS)
        commits = make_history(f"repository{trial}", culprit)
        argv = [PERFMNT, "bisect", commits[0], commits[-1], "--store", os.path.abspath("store")]
        argv += ["--build", f"head -c $(cat size) {corpus} >input", "gzip -kf input"]
        start = time.perf_counter()
        done = subprocess.run(argv, cwd=f"repository{trial}", capture_output=True, text=True, check=False)
        times.append(time.perf_counter() - start)
        if done.returncode not in (0, 3):
            raise RuntimeError(done.stderr)
        right += done.stdout.endswith(f"first bad commit: {commits[culprit]}\n")
        undecided += done.returncode == 3
    work = "Bisecting 3% more work for gzip among 32 commits"
    wrong = trials - right - undecided
    result = f"{right} of {trials} right, {undecided} undecided, {wrong} wrong"
    yield Row(work, "", result, "19 of 20, none wrong", right >= 0.95 * trials and not wrong)
    yield Row(f"{work}: median time", "", f"{statistics.median(times):.3g} s")
    yield bound_row(f"{work}: longest time", max(times), "s", 120)
