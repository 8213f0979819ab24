"""Usage: check-statistics.py RUN_DIR...

Works out every statistic and comparison of an ended run again with SciPy, from samples.tsv and
pulses.tsv alone, and fails unless results/, results.json and compare.tsv agree with it.
"""

import hashlib
import json
import math
import re
import sys
from collections import defaultdict
from pathlib import Path
from urllib.parse import unquote

import numpy as np
from scipy import stats

ESCAPES = {b"t": b"\t", b"n": b"\n", b"r": b"\r"}


def unescape(cell):
    def undo(match):
        code = match[1]
        return bytes.fromhex(code[1:].decode()) if len(code) == 3 else ESCAPES.get(code, code)

    return re.sub(rb"\\(x[0-9a-f]{2}|.)", undo, cell).decode()


def table(run, name):
    head, *rows = (run / "tables" / name).read_bytes().removesuffix(b"\n").split(b"\n")
    keys = head.decode().split("\t")
    return [dict(zip(keys, map(unescape, row.split(b"\t")), strict=True)) for row in rows]


def pairs(path):
    return dict(line.split(" ", 1) for line in path.read_text().splitlines())


def number(text):
    return None if text == "NA" else float(text)


def agree(what, got, expected, scale=0.0):
    if got is None or expected is None:
        same = got is expected
    else:
        same = math.isclose(got, expected, rel_tol=1e-7, abs_tol=1e-9 * scale)
    if not same:
        sys.exit(f"{what}: perfmnt has {got}, SciPy has {expected}")


def describe(values):
    n, mean = len(values), np.mean(values)
    half = stats.t.ppf(0.975, n - 1) * stats.sem(values) if n > 1 else None
    return {
        "n": n,
        "mean": mean,
        "stddev": np.std(values, ddof=1) if n > 1 else None,
        "min": min(values),
        "median": np.median(values),
        "max": max(values),
        "geomean": stats.gmean(values) if min(values) > 0 else None,
        "ci95_low": mean - half if n > 1 else None,
        "ci95_high": mean + half if n > 1 else None,
    }


def check_description(what, got, values):
    for key, expected in describe(values).items():
        agree(f"{what} {key}", got[key], expected, max(map(abs, values)))


def log_ratio(ours, theirs, paired):
    """Its estimate, and with enough samples its standard error and degrees of freedom."""
    if paired:
        logs = [math.log(ours[round] / theirs[round]) for round in ours if round in theirs]
        if len(logs) < 2:
            return (logs[0] if logs else None), None, None
        return np.mean(logs), stats.sem(logs), len(logs) - 1
    a, b = np.log(list(ours.values())), np.log(list(theirs.values()))
    if min(len(a), len(b)) < 2:
        return a.mean() - b.mean(), None, None
    u, v = stats.sem(a) ** 2, stats.sem(b) ** 2
    df = (u + v) ** 2 / (u * u / (len(a) - 1) + v * v / (len(b) - 1)) if u + v else 1
    return a.mean() - b.mean(), math.sqrt(u + v), df


def compare(ours, theirs, paired, family, precision):
    """The ratio, its interval and the verdict, from two mappings of rounds to values."""
    if not ours or not theirs or min(*ours.values(), *theirs.values()) <= 0:
        return None, None, None, "NA"
    mean, error, df = log_ratio(ours, theirs, paired)
    if error is None:
        return (None, None, None, "NA") if mean is None else (math.exp(mean), None, None, "unclear")
    with np.errstate(over="ignore"):
        low, high = np.exp(mean + np.array([-1, 1]) * stats.t.isf(0.025 / family, df) * error)
    if low >= 1 - precision and high <= 1 + precision:
        verdict = "same"
    else:
        verdict = "higher" if low > 1 else "lower" if high < 1 else "unclear"
    return math.exp(mean), low, high if math.isfinite(high) else None, verdict


def check_results(run, exported, samples):
    files = {
        (unquote(path.parent.name), unquote(path.name)): path for path in run.glob("results/*/*")
    }
    assert files.keys() == samples.keys(), f"results/ and samples.tsv differ: {set(files) ^ set(samples)}"
    results = {result["variant"]: result for result in exported["results"]}
    for (variant, metric), by_round in samples.items():
        values = list(by_round.values())
        stored = {key: number(text) for key, text in pairs(files[variant, metric]).items()}
        check_description(f"results/{variant}/{metric}", stored, values)
        described = results[variant]["metrics"][metric]
        check_description(f"results.json {variant} {metric}", described, values)
        assert described["values"] == [by_round.get(round) for round in results[variant]["rounds"]]
        if metric == "wall_seconds":
            assert results[variant]["times"] == values
            for key in "mean", "stddev", "median", "min", "max":
                assert results[variant][key] == described[key]


def check_pulses(run, exported, measured):
    pulses = defaultdict(list)
    for row in table(run, "pulses.tsv"):
        if row["iteration"] in measured:
            key = measured[row["iteration"]], int(row["pulse"]), row["metric"]
            pulses[key].append(float(row["value"]))
    results = {result["variant"]: result for result in exported["results"]}
    for (variant, pulse, metric), values in pulses.items():
        described = results[variant]["pulses"][pulse - 1]["metrics"][metric]
        check_description(f"results.json {variant} pulse {pulse} {metric}", described, values)


def check_comparisons(run, exported, samples):
    info = pairs(run / "info")
    baseline, *others = [result["variant"] for result in exported["results"]]
    rows = table(run, "compare.tsv")
    wanted = {(other, metric) for other in others for v, metric in samples if v in (other, baseline)}
    assert wanted <= {(row["variant"], row["metric"]) for row in rows}, "compare.tsv lacks rows"
    for row, twin in zip(rows, exported["comparisons"], strict=True):
        what = f"compare.tsv {row['variant']} {row['metric']}"
        *numbers, verdict = compare(
            samples.get((row["variant"], row["metric"])),
            samples.get((baseline, row["metric"])),
            info["order"] == "interleaved",
            len(others),
            float(info.get("precision", 0.01)),
        )
        for key, expected in zip(("ratio", "low", "high"), numbers):
            agree(f"{what} {key}", number(row[key]), expected)
            assert twin[key] == number(row[key]), f"results.json differs from {what}"
        assert row["baseline"] == baseline
        assert row["verdict"] == verdict == (twin["verdict"] or "NA"), f"{what}: not {verdict}"
    return len(rows)


def check(run):
    digest = hashlib.sha256((run / "tables/samples.tsv").read_bytes()).hexdigest()
    assert pairs(run / "info")["samples_sha256"] == digest, "samples_sha256 is not the table's"
    exported = json.loads((run / "results.json").read_text())
    samples, measured = defaultdict(dict), {}
    for row in table(run, "samples.tsv"):
        if row["kind"] == "measured":
            measured[row["iteration"]] = row["variant"]
            by_round = samples[row["variant"], row["metric"]]
            assert int(row["round"]) not in by_round, f"a round is there twice: {row}"
            by_round[int(row["round"])] = float(row["value"])
    assert samples, "no iteration was measured"
    check_results(run, exported, samples)
    check_pulses(run, exported, measured)
    comparisons = check_comparisons(run, exported, samples)
    print(f"{run}: {len(samples)} results and {comparisons} comparisons agree with SciPy")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for argument in sys.argv[1:]:
        check(Path(argument))
