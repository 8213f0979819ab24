"""usage: kills.py WORK KILLS SEED

Kills the daemon, the supervisor, the launcher and the benchmark, alone and in every combination,
at random moments of a run that has another queued behind it.
"""
import itertools
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from drivers import FINAL, Mount, check_ended, descendants, eventually, reap

ROLES = ("daemon", "supervisor", "launcher", "benchmark")
ITERATIONS = 5
# Each but the first has a process that would outlive its parent.
BENCHMARKS = (
    "command = sleep 0.02",
    "command = setsid sleep 900 & sleep 0.02; kill $!",
    "setup = setsid sleep 900 &\ncommand = sleep 0.02",
    "command = sleep 900 & echo up; wait\n[server]\nready = up\n"
    "[service helper]\ncommand = sleep 900 & echo up; wait\nready = up",
)


def role_of(argv):
    if os.path.basename(argv[0]) == "perfmnt-launcher":
        return "launcher"
    if os.path.basename(argv[0]) != "perfmnt":
        return "benchmark"
    return "daemon" if argv[1] == "mount" else "supervisor" if "supervise" in argv else None


def begun(witness):
    """The latest iteration that the run's own hook saw begin. All before it were complete."""
    return max(map(int, witness.read_text().split()), default=0)


def submit(mount, benchmark, witness, iterations):
    witness.write_text("")
    return mount.submit(f"cpus = all\niterations = {iterations}\nkeep-iterations = 3\n"
                        f"prepare = echo $PERFMNT_ITERATION >>{witness}\n{benchmark}\n")


def strike(rng, roles):
    """Returns the roles that were hit. A benchmark's own children are left for perfmnt to end."""
    # Between two iterations there is no benchmark, and after the last there is only the daemon.
    for _ in range(10):
        victims = [(pid, role_of(argv)) for pid, argv in descendants().items()
                   if role_of(argv) in roles and argv[:2] != ["sleep", "900"]]
        if {role for _, role in victims} == roles:
            break
    rng.shuffle(victims)
    hit = set()
    for pid, role in victims:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
            hit.add(role)
    return hit


def check_run(mount, name, witness):
    run = mount.run(name)
    eventually(lambda: (run / "state").read_text().strip() in FINAL, f"run {name} ends")
    measured = check_ended(run)
    assert measured == list(range(1, len(measured) + 1)), f"{run} has only {measured}"
    assert begun(witness) - 1 <= len(measured) <= begun(witness), \
        f"{run} has {len(measured)} iterations, but {begun(witness)} began"
    assert not [path for path in (mount.store / name).rglob(".*")], f"{run} has hidden files"
    if measured:
        subprocess.run(["perfmnt", "compare", run, run], check=True, stdout=subprocess.DEVNULL)
    return (run / "state").read_text().strip(), len(measured)


def one_round(mount, work, rng, roles, tally):
    witnesses = [work / "first", work / "second"]
    names = [submit(mount, rng.choice(BENCHMARKS), witnesses[0], ITERATIONS),
             submit(mount, BENCHMARKS[0], witnesses[1], 1)]
    # By progress and not by the clock, so that a slow machine is hit in the same places.
    moment = rng.randint(0, ITERATIONS)
    eventually(lambda: begun(witnesses[0]) >= moment, f"iteration {moment} begins")
    time.sleep(rng.uniform(0, 0.04))

    hit = strike(rng, roles)
    if "daemon" in hit:
        eventually(lambda: mount.daemon not in descendants(), "the daemon dies")
        mount.mount()
    for name, witness in zip(names, witnesses):
        state, iterations = check_run(mount, name, witness)
        tally.update({f"runs {state}": 1, "iterations kept": iterations})
    assert sorted(row["name"] for row in mount.index()) == sorted(names)

    survivors = [argv for argv in descendants().values() if role_of(argv) == "benchmark" and argv[0]]
    assert not survivors, f"these outlived their run: {survivors}"
    eventually(lambda: list(descendants()) == [mount.daemon], "only the daemon is left")
    reap()
    for name in names:
        shutil.rmtree(mount.run(name))
    tally.update(f"{role} killed" for role in hit)
    return bool(hit)


def main(work, kills, seed):
    rng, tally, done = random.Random(seed), Counter(), 0
    combinations = [set(roles) for size in range(1, len(ROLES) + 1)
                    for roles in itertools.combinations(ROLES, size)]
    rng.shuffle(combinations)
    with Mount(work) as mount:
        while done < kills:
            roles = combinations[done % len(combinations)]
            print(f"kill {done + 1} of seed {seed}: {sorted(roles)}", file=sys.stderr)
            done += one_round(mount, work, rng, roles, tally)
    print(f"{done} kills:", ", ".join(f"{count} {what}" for what, count in sorted(tally.items())))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
