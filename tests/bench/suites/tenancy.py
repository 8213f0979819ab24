"""perfmnt tenancy on a million lines of perf script text."""

import random
import statistics

from harness import PERFMNT, bound_row, need, ratio_row, rounds, seconds

LINES = 10**6


def write_events(path, with_runtime):
    choose = random.Random(1).randrange
    with open(path, "w") as out:
        for line in range(LINES):
            tid, ns = 1000 + choose(200), choose(4_000_000)
            name = f"worker {tid}"
            out.write(f"{name:>16}  1000/{tid:<5} [{choose(64):03}] {1000 + line / 1e4:12.6f}: ")
            if with_runtime:
                out.write(f"{ns:10} sched:sched_stat_runtime: ")
                out.write(f"comm={name} pid={tid} runtime={ns} [ns]")
            out.write("\n")


def bench_perf_script():
    """awk does less: it only counts the lines of each thread and CPU."""
    need("awk")
    for with_runtime in False, True:
        write_events("events.txt", with_runtime)
        times = rounds(
            5,
            {
                "perfmnt": lambda: seconds([PERFMNT, "tenancy", "events.txt"]),
                "awk": lambda: seconds(["awk", "{ lines[$3, $4]++ }", "events.txt"]),
            },
        )
        work = f"tenancy, a million lines {'with' if with_runtime else 'without'} runtime="
        yield bound_row(work, statistics.median(times["perfmnt"]), "s", 1)
        yield ratio_row(work, "awk counting lines", times["perfmnt"], times["awk"], None)
