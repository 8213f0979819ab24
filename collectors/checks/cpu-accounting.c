/* Compares what wait4() says of a command with what its threads were seen to do. */
#include "collectors/checks/cpu-accounting.h"

#include <math.h>

#include "collectors/tenancy/ledger.h"
#include "util/clock.h"
#include "util/units.h"

/* What switch records cannot see: a command before its exec, and a process freeing its memory. */
#define UNSEEN_PER_THREAD_SECONDS 0.001
#define UNSEEN_PER_BYTE_SECONDS 0.5e-9
/* Of a set-id command, events see no more than a moment of its exec. */
#define LEAST_SEEN_SHARE 0.02
#define DISAGREEMENT_SECONDS 0.02
/* A smaller gap is normal, but from this size on it is noted. */
#define NOTABLE_SECONDS 0.003
#define NOTABLE_SHARE 0.05

static bool cpu_accounting_wanted(const CollectorShared *shared)
{
	return shared->launcher && shared->ledger;
}

static bool warn_of_other_cpus(const Ledger *ledger, Iteration *it)
{
	uint64_t away_ns = 0;
	CpuList others = { 0 };

	for (unsigned cpu = 0; cpu < ledger->tallies->len; cpu++) {
		if (cpu_list_has(&it->cpus, cpu) || ledger_tally(ledger, (int)cpu).cpu_ns == 0)
			continue;
		cpu_list_add(&others, cpu);
		away_ns += ledger_tally(ledger, (int)cpu).cpu_ns;
	}
	if (away_ns == 0)
		return false;

	g_autofree char *list = cpu_list_format(&others);
	iteration_warn(
		it, "left-cpus",
		"the command left its CPUs and ran for %s on CPU %s, where counters may miss "
		"it; add that to `cpus`",
		units_seconds(ns_to_seconds(away_ns)).text, list);
	return true;
}

bool cpu_time_exceeds(const CollectorShared *shared, double seen_seconds)
{
	const Iteration *it = shared->it;
	double waited = metrics_get(it->metrics, METRIC_CPU);
	double peak_bytes = it->rss.peak_bytes == NOT_MEASURED ? 0 : (double)it->rss.peak_bytes;
	bool exact = ledger_is_whole(shared->ledger);
	double of_threads =
		exact ? (double)shared->ledger->births * UNSEEN_PER_THREAD_SECONDS : waited / 4;

	if (it->exit_code < 0)
		return false;
	/* A thread that is still in the ledger has ended where the records do not reach. */
	return seen_seconds <= waited * LEAST_SEEN_SHARE ||
	       (exact && shared->ledger->alive->len > 0) ||
	       waited - seen_seconds > DISAGREEMENT_SECONDS + waited / 4 +
					       peak_bytes * UNSEEN_PER_BYTE_SECONDS + of_threads;
}

static void warn_of_unseen_time(const CollectorShared *shared, double waited, double seen)
{
	if (cpu_time_exceeds(shared, seen))
		iteration_warn(shared->it, "left-cpus",
			       "%s of the command's %s of CPU time was seen: it left its CPUs or "
			       "ran a set-id program, and the tenancy and counters lack that part; "
			       "add the CPUs that it chooses to `cpus`",
			       units_seconds(seen).text, units_seconds(waited).text);
	else if (waited - seen > fmax(NOTABLE_SECONDS, NOTABLE_SHARE * waited))
		warnings_add_or_note(
			shared->warnings, g_str_has_prefix(shared->options->primary, "task-clock"),
			"unseen-exit",
			"the tenancy and task-clock lack about %s (%.0f%%) of "
			"cpu_seconds: perf events stop before an exiting process has "
			"freed its memory; go by cpu_seconds, or use BPF, which sees it all",
			units_seconds(waited - seen).text, 100 * (waited - seen) / waited);
}

static void warn_of_unwaited_time(const CollectorShared *shared, double waited, double seen)
{
	/* Records include stolen time, which the kernel's clocks leave out. */
	double excusable = shared->ledger->kernel_clock
				   ? seen / 50
				   : seen / 10 + ns_to_seconds(shared->stolen_ns);

	if (seen - waited > DISAGREEMENT_SECONDS + excusable)
		iteration_warn(shared->it, "escaped-rusage",
			       "cpu_seconds is %s, but the threads ran for %s: some processes were "
			       "never waited for, as when their parent ignores SIGCHLD; go by "
			       "task-clock",
			       units_seconds(waited).text, units_seconds(seen).text);
}

static void cpu_accounting_update(void *state, Update update)
{
	const CollectorShared *shared = state;

	if (update != UPDATE_FINAL || !ledger_is_whole(shared->ledger))
		return;

	double waited = metrics_get(shared->it->metrics, METRIC_CPU);
	double seen = ns_to_seconds(ledger_cpu_ns(shared->ledger));
	if (isnan(waited))
		return;
	if (!warn_of_other_cpus(shared->ledger, shared->it) && !shared->ledger->kernel_clock)
		warn_of_unseen_time(shared, waited, seen);
	warn_of_unwaited_time(shared, waited, seen);
}

const Collector cpu_accounting_collector = { .wanted = cpu_accounting_wanted,
					     .update = cpu_accounting_update };
