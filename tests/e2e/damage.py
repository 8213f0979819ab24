"""usage: damage.py WORK ROUNDS SEED

Fills a store with copies of one run, each with one file cut, corrupted or removed, as ended runs
and as runs that a crash left running. Each must be listed, and have its true results or say why not.
"""
import itertools
import random
import shutil
import subprocess
import sys
from pathlib import Path

from drivers import FINAL, PATIENCE_SECONDS, Mount, table

FILES = ("format", "state", "info", "progress", "tables/samples.tsv", "tables/iterations.tsv",
         "tables/variants.tsv", "tables/threads.tsv")
SPEC = "name = whole\ncommand = true {x}\niterations = 4\nkeep-iterations = 0\n[params]\nx = 1..2\n"


def cut(path, rng):
    data = path.read_bytes()
    path.write_bytes(data[:rng.randrange(len(data))])


def zero(path, rng):
    data = path.read_bytes()
    start = rng.randrange(len(data))
    path.write_bytes(data[:start] + bytes(len(data[start:start + 64])) + data[start + 64:])


def garble(path, rng):
    path.write_bytes(rng.randbytes(path.stat().st_size))


def remove(path, _):
    path.unlink()


def compare(run):
    """The lines with a ratio, or None if it refuses the run, which it must explain."""
    done = subprocess.run(["perfmnt", "compare", run], capture_output=True, text=True)
    assert done.returncode in (0, 1, 2) and bool(done.stderr) == bool(done.returncode), done
    ratios = [line for line in done.stdout.splitlines() if "x=2" in line]
    return None if done.returncode else ratios


def make_copies(store, rng, rounds):
    names = {}
    for number, file, crashed in itertools.product(range(rounds), FILES, (False, True)):
        harm = rng.choice((cut, zero, garble, remove))
        name = f"{'crashed' if crashed else 'ended'}-{Path(file).stem}-{harm.__name__}-{number}"
        shutil.copytree(store / "whole", store / name)
        if crashed:
            (store / name / "state").write_text("running\n")
        harm(store / name / file, rng)
        names[name] = crashed
    return names


def check_crashed(run, samples):
    """A table that was cut looks like an earlier crash, so fewer samples are allowed. Others not."""
    assert (run / "error").read_text(), f"{run} gives no reason"
    if compare(run) is not None:
        kept = table(run / "tables/samples.tsv")
        assert kept == samples[:len(kept)], f"{run} has other samples"


def main(work, rounds, seed):
    with Mount(work) as mount:
        whole = mount.run(mount.submit(SPEC))
        assert (whole / "wait").read_text() == "done\n"
        expected, samples = compare(whole), table(whole / "tables/samples.tsv")
        assert expected
        subprocess.run(["perfmnt", "unmount", mount.path], check=True, timeout=PATIENCE_SECONDS)
        names = make_copies(mount.store, random.Random(seed), rounds)
        mount.mount()

        assert {row["name"] for row in mount.index()} == {"whole", *names}
        refused = 0
        for name, crashed in names.items():
            run = mount.run(name)
            assert (run / "wait").read_text().strip() in FINAL
            if crashed:
                check_crashed(run, samples)
            else:
                found = compare(run)
                assert found in (None, expected), f"{run} gives {found}, not {expected}"
                refused += found is None
            shutil.rmtree(run)
        assert compare(whole) == expected
    print(f"{len(names)} damaged runs; of the ended ones, {refused} were refused")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
