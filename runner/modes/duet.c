#include "runner/modes/duet.h"

#include <math.h>

#include "runner/modes/command.h"
#include "runner/process/environment.h"
#include "util/clock.h"

#define BUSY_SHARE 0.75

void duet_share_environment(Trial *const *trials, unsigned count)
{
	g_autofree char *padding = g_strdup(g_environ_getenv(trials[0]->env, "PERFMNT_PADDING"));
	/* It moves a Python loop's speed by several percent from one process to the next. */
	uint32_t hash_seed = g_rand_int(trials[0]->context->random);

	for (unsigned i = 0; i < count; i++) {
		Trial *trial = trials[i];

		trial->env = g_environ_setenv(trial->env, "PERFMNT_PADDING", padding, TRUE);
		if (!g_environ_getenv(trial->env, "PYTHONHASHSEED"))
			trial->env =
				environment_set_number(trial->env, "PYTHONHASHSEED", hash_seed);
	}
}

static double metric_of(const Trial *trial, const char *name)
{
	return metrics_get(trial->it->metrics, name);
}

/* The launcher waits behind the partner too, before it can take the time of the end. */
static double wall_of(const Trial *trial)
{
	return metric_of(trial, METRIC_WALL) -
	       ns_to_seconds(process_report(trial->command)->late_ns);
}

/*
 * Threads also wait for each other's CPUs, so their waits do not add up to what the duet cost
 * them. But whatever one command needs beyond another, work or sleep, shows in full between their
 * wall times. So all lose the same: what the first to end waited, given a fair share of the CPUs.
 */
static double estimate_common_wait(Trial *const *trials, unsigned count)
{
	double least_wall = INFINITY, all_cpu = 0, most_cpu = 0;

	for (unsigned i = 0; i < count; i++) {
		least_wall = fmin(least_wall, wall_of(trials[i]));
		most_cpu = fmax(most_cpu, metric_of(trials[i], METRIC_CPU));
		all_cpu += metric_of(trials[i], METRIC_CPU);
	}
	return fmin(least_wall * (count - 1) / count,
		    (all_cpu - most_cpu) / cpu_list_count(&trials[0]->it->cpus));
}

static void set_own_times(Trial *const *trials, unsigned count)
{
	double common_wait = estimate_common_wait(trials, count);
	bool exact = true;

	for (unsigned i = 0; i < count; i++)
		exact &= launch_had_one_thread(process_report(trials[i]->command));
	for (unsigned i = 0; i < count; i++) {
		double wait =
			exact ? ns_to_seconds(process_report(trials[i]->command)->main_runqueue_ns)
			      : common_wait;

		if (isnan(metric_of(trials[i], METRIC_OWN)))
			metrics_set(trials[i]->it->metrics, METRIC_OWN, wall_of(trials[i]) - wait);
	}
}

void duet_iterate(Trial *const *trials, unsigned count, GError **failures)
{
	unsigned launched = 0;

	while (launched < count && trial_launch(trials[launched], NULL, NULL, &failures[launched]))
		launched++;
	for (unsigned i = 0; i < launched; i++)
		context_await(trials[i]->context, trials[i]->command);

	bool went_well = launched == count;

	for (unsigned i = 0; i < launched; i++) {
		trial_collect(trials[i]);
		went_well &= command_judge(trials[i], &failures[i]);
	}
	if (went_well)
		set_own_times(trials, count);
}

void duet_warn_of_idle_cpus(const Trial *trial)
{
	unsigned cpus = cpu_list_count(&trial->it->cpus);
	double busy = metric_of(trial, METRIC_CPU) / metric_of(trial, METRIC_WALL);

	if (cpus > 1 && busy < BUSY_SHARE * cpus)
		iteration_warn(trial->it, "duet-idle",
			       "%s keeps only %.1f of its %u CPUs busy, so in a duet the variants "
			       "hardly share a CPU, or its noise; list fewer in \"cpus\"",
			       trial->variant->name, busy, cpus);
}
