"""Makes series of runs whose steps are known, and scores the changes that were found in them.

Usage: series.py DIR SERIES VALUE...   a run for each VALUE, which is wall_seconds[,KEY=TEXT...]
                                       with keys of `info`, or of `host` as host.KEY
       series.py --score               prints precision, recall and the share found at the very run
"""

import csv
import random
import subprocess
import sys
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

HOST = {"hostname": "bench1", "kernel": "6.1.0", "cpu_model": "Example CPU"}


def write_run(store, series, number, results, facts=None):
    """`results` maps (variant, metric) to a mean."""
    run = Path(store) / f"{series}-{number}"
    ended = (datetime(2026, 1, 1) + timedelta(hours=number)).isoformat() + ".000Z"
    info = {"name": run.name, "series": series, "primary": "wall_seconds", "ended": ended}
    host = dict(HOST)
    for key, text in (facts or {}).items():
        (host if key.startswith("host.") else info)[key.removeprefix("host.")] = text
    for (variant, metric), mean in results.items():
        (run / "results" / variant).mkdir(parents=True, exist_ok=True)
        (run / "results" / variant / metric).write_text(
            f"n 10\nmean {mean!r}\nci95_low {mean * 0.99!r}\nci95_high {mean * 1.01!r}\n"
        )
    for name, pairs in ("info", info), ("host", host):
        (run / name).write_text("".join(f"{key} {text}\n" for key, text in pairs.items()))
    (run / "format").write_text("1\n")
    (run / "state").write_text("done\n")


def planted(rng, length, count):
    """Values with 1% noise, spikes of 5% to 50% in one run of 25, and `count` steps of 3%."""
    while True:
        steps = sorted(rng.sample(range(length), count))
        if all(b - a >= 8 for a, b in zip([0, *steps], [*steps, length])):
            break
    level, values = 1.0, []
    for i in range(length):
        if i in steps:
            level *= 1.03 ** rng.choice((1, -1))
        spike = rng.uniform(1.05, 1.5) ** rng.choice((1, 1, -1)) if rng.random() < 0.04 else 1
        values.append(level * rng.gauss(1, 0.01) * spike)
    return values, steps


def score(perfmnt="perfmnt", lines=100, length=100, seed=1):
    """A change is right within two runs of a step. A fifth of the lines have no step."""
    rng = random.Random(seed)
    truth = {f"v{i}": planted(rng, length, i % 5) for i in range(lines)}
    with tempfile.TemporaryDirectory() as store:
        for i in range(length):
            results = {(name, "wall_seconds"): values[i] for name, (values, _) in truth.items()}
            write_run(store, "s", i, results)
        table = subprocess.check_output(
            ["env", f"XDG_CACHE_HOME={store}", perfmnt, "history", "s", "--store", store], text=True
        )
    found = list(csv.DictReader(table.splitlines(), delimiter="\t"))
    missed = {(name, step) for name, (_, steps) in truth.items() for step in steps}
    total, exact = len(missed), 0
    for row in found:
        at = int(row["run"].removeprefix("s-"))
        exact += (row["variant"], at) in missed
        missed -= {(row["variant"], step) for step in range(at - 2, at + 3)}
    right = total - len(missed)
    return right / len(found), right / total, exact / total


def main():
    if sys.argv[1] == "--score":
        print(*score())
        return
    for number, value in enumerate(sys.argv[3:], 1):
        mean, *facts = value.split(",")
        facts = dict(fact.split("=", 1) for fact in facts)
        results = {(facts.pop("variant", "default"), "wall_seconds"): float(mean)}
        write_run(sys.argv[1], sys.argv[2], number, results, facts)


if __name__ == "__main__":
    main()
