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
from scipy import optimize, stats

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


def estimate(ours, theirs, paired, scale):
    """The difference of the scaled means, and with enough samples its standard error and degrees of freedom."""
    if paired:
        differences = [scale(ours[round]) - scale(theirs[round]) for round in ours if round in theirs]
        if len(differences) < 2:
            return (differences[0] if differences else None), None, None
        return np.mean(differences), stats.sem(differences), len(differences) - 1
    a, b = scale(list(ours.values())), scale(list(theirs.values()))
    if min(len(a), len(b)) < 2:
        return a.mean() - b.mean(), None, None
    u, v = stats.sem(a) ** 2, stats.sem(b) ** 2
    df = (u + v) ** 2 / (u * u / (len(a) - 1) + v * v / (len(b) - 1)) if u + v else 1
    return a.mean() - b.mean(), math.sqrt(u + v), df


def critical_t(alpha, df, n, sequential):
    """Under repeated looks, the t at which the Bayes factor of a t-test is 1 / alpha."""
    if not sequential:
        return stats.t.isf(alpha / 2, df)
    wider = stats.t(df, scale=math.sqrt(1 + n))

    def excess(t):
        return wider.logpdf(t) - stats.t.logpdf(t, df) + math.log(alpha)

    return optimize.brentq(excess, 0, 1e6, xtol=1e-13) if excess(1e6) > 0 else None


def judge(low, high, none, tolerance):
    if low >= none - tolerance and high <= none + tolerance:
        return "same"
    return "higher" if low > none else "lower" if high < none else "unclear"


def compare(ours, theirs, info, family):
    """The columns of compare.tsv that are not NA, from two mappings of rounds to values."""
    if not ours or not theirs:
        return {"verdict": "NA"}
    paired = info["order"] == "interleaved"
    precision = float(info.get("precision", 0.01))
    positive = min(*ours.values(), *theirs.values()) > 0
    mean, error, df = estimate(ours, theirs, paired, np.log if positive else np.array)
    if mean is None:
        return {"verdict": "NA"}
    keys = ("ratio", "low", "high") if positive else ("difference", "difference_low", "difference_high")
    unscale = np.exp if positive else np.array
    n = df + 1 if paired and df else 1 / (1 / len(ours) + 1 / len(theirs))
    t = None if error is None else critical_t(0.05 / family, df, n, "intervals" in info)
    if t is None:
        return {keys[0]: float(unscale(mean)), "verdict": "unclear"}
    with np.errstate(over="ignore"):
        value, low, high = unscale(mean + np.array([0, -1, 1]) * t * error)
    if positive:
        verdict = judge(low, high, 1, precision)
    else:
        base = np.mean([theirs[round] for round in theirs if round in ours or not paired])
        verdict = judge(low, high, 0, precision * abs(base))
    finite = {key: x for key, x in zip(keys, (value, low, high)) if math.isfinite(x)}
    return {**finite, "verdict": verdict}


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
    first, *others = [result["variant"] for result in exported["results"]]
    baselines = dict.fromkeys(others, first)
    if "compare_by" in info:
        baselines = {r["variant"]: r["baseline"] for r in exported["results"] if r["baseline"]}
    family = int(info.get("suite_comparisons", len(baselines)))
    rows = table(run, "compare.tsv")
    wanted = {(ours, metric) for ours in baselines for v, metric in samples if v in (ours, baselines[ours])}
    assert wanted <= {(row["variant"], row["metric"]) for row in rows}, "compare.tsv lacks rows"
    for row, twin in zip(rows, exported["comparisons"], strict=True):
        what = f"compare.tsv {row['variant']} {row['metric']}"
        assert row["baseline"] == baselines[row["variant"]]
        sides = (samples.get((row[side], row["metric"])) for side in ("variant", "baseline"))
        expected = compare(*sides, info, family)
        verdict = expected["verdict"]
        for key in row.keys() - {"variant", "baseline", "metric", "verdict"}:
            agree(f"{what} {key}", number(row[key]), expected.get(key))
            assert twin[key] == number(row[key]), f"results.json differs from {what}"
        if row["metric"] == "wall_seconds" and "difference" in row:
            stored = pairs(run / "results" / row["variant"] / row["metric"])
            in_results = stored["ratio"], stored["ratio_low"], stored["ratio_high"]
            assert in_results == (row["ratio"], row["low"], row["high"]), f"results/ differs from {what}"
        # Release 0.1.0 gave no verdict by difference.
        if "difference" in expected and "difference" not in row:
            verdict = "NA"
        assert row["verdict"] == verdict == (twin["verdict"] or "NA"), f"{what}: not {verdict}"
    return len(rows)


def check_suite(run, exported, samples):
    info = pairs(run / "info")
    if "compare_by" not in info:
        return
    results = {result["variant"]: result for result in exported["results"]}

    def level(name):
        axis = info["compare_by"]
        return name.split(",")[0] if axis == "variant" else f"{axis}={results[name]['parameters'][axis]}"

    compared = [name for name in results if results[name]["baseline"]]
    family = len({level(name) for name in compared})
    paired = info["order"] == "interleaved"
    rows = [row for row in table(run, "suite.tsv") if row["metric"] == info["primary"]]
    assert len(rows) == family, "suite.tsv lacks rows"
    for row in rows:
        sides = [
            (samples[name, row["metric"]], samples[results[name]["baseline"], row["metric"]])
            for name in compared
            if level(name) == row["variant"]
        ]
        means, errors, dfs = np.array([estimate(*side, paired, np.log) for side in sides]).T
        df = np.sum(errors**2) ** 2 / np.sum(errors**4 / dfs)
        t = critical_t(0.05 / family, df, min(len(ours) for ours, _ in sides), "intervals" in info)
        half = t * np.linalg.norm(errors) / len(sides)
        for key, offset in ("ratio", 0), ("low", -half), ("high", half):
            agree(f"suite.tsv {row['variant']} {key}", number(row[key]), math.exp(means.mean() + offset))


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
    check_suite(run, exported, samples)
    print(f"{run}: {len(samples)} results and {comparisons} comparisons agree with SciPy")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for argument in sys.argv[1:]:
        check(Path(argument))
