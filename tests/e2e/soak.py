"""usage: soak.py WORK SECONDS [PAUSE]

32 readers and 8 writers on one mount. Each waits about PAUSE seconds (0.1) between two reads, and
ten times that between two runs. With 20 seconds or more, the daemon must not grow.
"""
import json
import os
import random
import re
import shutil
import statistics
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from drivers import FINAL, Mount, check_ended, descendants, eventually

READERS, WRITERS, ITERATIONS = 32, 8, 3
# The allocator's slack, and the kernel's cache of names, come and go.
GROWTH_BYTES_MAX = 1 << 20


def has_keys(*keys):
    return lambda text: tuple(line.split(" ")[0] for line in text.splitlines()) == keys


def is_index(text):
    rows = [line.split("\t") for line in text.splitlines()]
    return {len(row) for row in rows} == {8} and len({row[0] for row in rows}) == len(rows)


def is_metrics(text):
    return all(re.fullmatch(r"#.*|perfmnt_\S+ \S+", line) for line in text.splitlines())


TOP_FILES = {"index": is_index, "metrics.prom": is_metrics, "counters": lambda text: True}
RUN_FILES = {
    "state": lambda text: text.strip() in FINAL | {"queued", "running"},
    "progress": has_keys("done", "planned", "phase", "variant", "eta_seconds"),
    "rss": has_keys("bytes", "peak_bytes", "tree_peak_bytes"),
    "jit": has_keys("cpu_seconds", "preempted_seconds", "threads", "main_tid"),
    "results.json": lambda text: "results" in json.loads(text),
    "tenancy": lambda text: all(line.startswith("| ") for line in text.splitlines()),
    "info": lambda text: "name " in text,
    "summary": lambda text: text != "",
}


class Soak:
    def __init__(self, mount, work, seconds, pause):
        self.mount, self.witness, self.pause = mount, work / "witness", pause
        self.deadline = time.monotonic() + seconds
        self.failed = threading.Event()
        self.current = {}

    def goes_on(self, rng, pause):
        left = self.deadline - time.monotonic()
        return not self.failed.wait(min(rng.uniform(0, 2 * pause), left)) and left > 0

    def guard(self, job, number):
        try:
            return job(number)
        except BaseException:
            self.failed.set()
            raise

    def read(self, number):
        rng, tally = random.Random(number), Counter()
        while self.goes_on(rng, self.pause):
            name, is_whole = rng.choice([*TOP_FILES.items(), *RUN_FILES.items()])
            run = None if name in TOP_FILES else self.current.get(rng.randrange(WRITERS), "none")
            path = self.mount.run(run) / name if run else self.mount.path / name
            try:
                # In small pieces, so that a newer version has every chance to come between.
                with open(path, "rb", buffering=0) as file:
                    size = os.fstat(file.fileno()).st_size
                    text = b"".join(iter(lambda: file.read(size // 3 + 1), b"")).decode()
            except FileNotFoundError:
                # A queued run has no views yet, and an ended one may have been removed.
                assert run, f"{path} is missing"
                tally["absent"] += 1
                continue
            assert len(text.encode()) == size and text[-1:] in "\n" and is_whole(text), \
                f"{path} is torn: {size} bytes of {text!r}"
            tally["reads"] += 1
        return tally

    def write(self, number):
        rng, runs = random.Random(-number), []
        while not runs or self.goes_on(rng, 10 * self.pause):
            token = f"{number}.{len(runs)}"
            spec = f"command = echo {token} >>{self.witness}; sleep 0.02\niterations = {ITERATIONS}\n"
            name = self.current[number] = self.mount.submit(spec)
            run = self.mount.run(name)
            assert (run / "wait").read_text() == "done\n", (run / "error").read_text()
            assert (run / "spec.ini").read_text() == spec
            assert len(check_ended(run)) == ITERATIONS
            if runs:
                shutil.rmtree(self.mount.run(runs[-1][0]))
            runs.append((name, token))
        return runs

    def footprint(self):
        daemon = Path(f"/proc/{self.mount.daemon}")
        kilobytes = re.search(r"RssAnon:\s*(\d+)", (daemon / "status").read_text())[1]
        return int(kilobytes) * 1024, len(os.listdir(daemon / "fd"))

    def watch_memory(self, number):
        rng, sizes = random.Random(number), []
        while self.goes_on(rng, 0.5):
            sizes.append(self.footprint()[0])
        return sizes

    def check_runs(self, runs_by_writer):
        names, tokens = zip(*(run for runs in runs_by_writer for run in runs))
        assert sorted(map(int, names)) == list(range(1, len(names) + 1)), "a number is lost or doubled"
        assert Counter(self.witness.read_text().split()) == dict.fromkeys(tokens, ITERATIONS)
        kept = sorted(runs[-1][0] for runs in runs_by_writer)
        assert sorted(row["name"] for row in self.mount.index()) == kept
        return len(names)


def main(work, seconds, pause):
    # ASan holds on to freed memory, and to every distinct stack. Both would pass for growth.
    os.environ["ASAN_OPTIONS"] = (os.environ.get("ASAN_OPTIONS", "") +
                                  ":quarantine_size_mb=1:malloc_context_size=2")
    with Mount(work) as mount, ThreadPoolExecutor(READERS + WRITERS + 1) as pool:
        soak = Soak(mount, work, seconds, pause)
        descriptors = soak.footprint()[1]
        readers = [pool.submit(soak.guard, soak.read, i) for i in range(READERS)]
        writers = [pool.submit(soak.guard, soak.write, i) for i in range(WRITERS)]
        sizes = soak.guard(soak.watch_memory, 0)

        tally = sum((reader.result() for reader in readers), Counter())
        runs = soak.check_runs([writer.result() for writer in writers])
        print(f"{tally['reads']} whole reads, {tally['absent']} of absent files, {runs} runs")
        assert tally["reads"] > 0
        eventually(lambda: list(descendants()) == [mount.daemon], "only the daemon is left")
        eventually(lambda: soak.footprint()[1] <= descriptors, "the descriptors are closed")
        print(f"descriptors: {descriptors} before, {soak.footprint()[1]} after")
        if seconds >= 20:
            quarters = [statistics.median(sizes[len(sizes) * i // 4:len(sizes) * (i + 1) // 4])
                        for i in range(4)]
            print("KiB of memory, by quarter:", *(int(size / 1024) for size in quarters))
            assert quarters[3] - quarters[1] < GROWTH_BYTES_MAX, "the daemon grows"


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]), float(sys.argv[3]) if sys.argv[3:] else 0.1)
