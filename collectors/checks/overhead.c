/*
 * An estimate of what watching has cost an iteration: how often the kernel had to do something
 * for the collectors, times what that takes, and perfmnt's own CPU time if it shares the CPUs.
 */
#include <math.h>

#include "collectors/checks/switch-cost.h"
#include "collectors/collector.h"
#include "collectors/tenancy/bpf/session.h"
#include "collectors/tenancy/ledger.h"
#include "util/clock.h"
#include "util/units.h"

#define WARN_SHARE 0.02

/*
 * Measured on x86-64 virtual machines; tests/bench sets the estimate beside the real cost. The cost
 * at a switch is a share of the switch's own time, as that share varies little between machines.
 */
#define BPF_SWITCH_SHARE 0.08
#define RECORDS_SWITCH_SHARE 0.29
#define COUNTERS_SWITCH_SHARE 0.05
#define TYPICAL_SWITCH_NS 2500
/* Fewer are not worth measuring a switch for. */
#define MANY_SWITCHES 100
#define BPF_BIRTH_NS 5000
/* The hardware is stopped, read and programmed again at each switch. */
#define HARDWARE_EVENT_SWITCH_NS 150
/* A new thread pays for having events at all, and for each of them. */
#define INHERITANCE_NS 25000
#define INHERITED_EVENT_NS 5000
/* The interrupt that reads a busy CPU's counts. */
#define SAMPLE_NS 5000

typedef struct {
	CollectorShared *shared;
	uint64_t own_start_ns, samples;
} Overhead;

/* Only an exact ledger knows how many switches and threads there were. */
static bool overhead_wanted(const CollectorShared *shared)
{
	return shared->ledger && shared->ledger->exact;
}

static void *overhead_open(CollectorShared *shared, GError **error G_GNUC_UNUSED)
{
	Overhead *overhead = g_new0(Overhead, 1);

	overhead->shared = shared;
	return overhead;
}

static void overhead_begin(void *state)
{
	Overhead *overhead = state;

	overhead->own_start_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
	overhead->samples = 0;
}

typedef struct {
	double switches, births, samples, own;
} Costs;

static double watching_a_switch_ns(const CollectorShared *shared, uint64_t switches)
{
	static double measured_ns;
	double share = (shared->ledger->kernel_clock ? BPF_SWITCH_SHARE : RECORDS_SWITCH_SHARE) +
		       (shared->inherited_events ? COUNTERS_SWITCH_SHARE : 0);

	if (measured_ns == 0 && switches >= MANY_SWITCHES)
		measured_ns = switch_cost_measure();
	return share * (measured_ns > 0 ? measured_ns : TYPICAL_SWITCH_NS) +
	       shared->hardware_events * HARDWARE_EVENT_SWITCH_NS;
}

static Costs estimate(const Overhead *overhead)
{
	const CollectorShared *shared = overhead->shared;
	const Ledger *ledger = shared->ledger;
	uint64_t switches = 0, busy_cpus = 0;
	uint64_t own_ns =
		shared->shares_cpus ? shared_own_cpu_ns(shared) - overhead->own_start_ns : 0;
	uint64_t birth_ns = (ledger->kernel_clock ? BPF_BIRTH_NS : 0) +
			    (shared->inherited_events ? INHERITANCE_NS : 0) +
			    shared->inherited_events * INHERITED_EVENT_NS;
	uint64_t births = 0;

	for (unsigned cpu = 0; cpu < ledger->tallies->len; cpu++) {
		switches += ledger_tally(ledger, (int)cpu).switches;
		busy_cpus += ledger_tally(ledger, (int)cpu).cpu_ns > 0;
	}
	for (unsigned i = 0; !shared->launcher && i < ledger->tracks->len; i++)
		births += ((const Track *)ledger->tracks->pdata[i])->creator != 0;
	return (Costs){
		.switches = ns_to_seconds(switches) * watching_a_switch_ns(shared, switches),
		.births = ns_to_seconds((shared->launcher ? ledger->births : births) * birth_ns),
		.samples = ns_to_seconds(overhead->samples * busy_cpus * SAMPLE_NS),
		.own = ns_to_seconds(own_ns),
	};
}

static const char *way_out(const CollectorShared *shared, Costs costs)
{
	if (costs.own > costs.switches + costs.births && shared->launcher)
		return "leave a CPU to perfmnt, or set `collect = none`";
	if (costs.own + costs.samples > costs.switches + costs.births)
		return "set a longer `interval`";
	if (shared->options->tenancy_source == TENANCY_SWITCH_RECORDS && session_has_rights())
		return "without `tenancy-source` it costs far less, and `collect = none` costs "
		       "nothing";
	if (!shared->ledger->kernel_clock)
		return "it costs far less with BPF, which root and a mount made by root have, or "
		       "with `collect = totals, memory`; `collect = none` costs nothing";
	return shared->inherited_events ? "count only the default `events`, or set `collect = none`"
					: "`collect = none` costs nothing";
}

static void overhead_update(void *state, Update update)
{
	Overhead *overhead = state;
	const CollectorShared *shared = overhead->shared;
	Iteration *it = shared->it;

	overhead->samples += update != UPDATE_FINAL;
	if (update != UPDATE_FINAL || !shared_has_processes(shared) ||
	    !ledger_is_whole(shared->ledger))
		return;

	Costs costs = estimate(overhead);
	double seconds = costs.switches + costs.births + costs.samples + costs.own;
	double share = seconds / fmax(ns_to_seconds(it->end_ns - it->start_ns),
				      metrics_get(it->metrics, METRIC_CPU));

	metrics_set(it->metrics, METRIC_OVERHEAD, seconds);
	if (share > WARN_SHARE && it->kind == KIND_MEASURED)
		iteration_warn(it, "overhead", "watching cost about %s, or %.0f%% of the time; %s",
			       units_seconds(seconds).text, 100 * share, way_out(shared, costs));
}

const Collector overhead_collector = {
	.wanted = overhead_wanted,
	.open = overhead_open,
	.begin = overhead_begin,
	.update = overhead_update,
	.close = g_free,
};
