/* Chooses a source, and turns its ledger into an iteration's threads and metrics. */
#include <math.h>

#include "collectors/tenancy/tenancy.h"

#include <errno.h>

#include "collectors/perf/events.h"
#include "collectors/tenancy/bpf/session.h"
#include "collectors/tenancy/source.h"
#include "util/clock.h"

static const LedgerSource *const sources[] = {
	[TENANCY_BPF] = &bpf_source,
	[TENANCY_SWITCH_RECORDS] = &switch_records_source,
	[TENANCY_PROC] = &proc_source,
};

struct tenancy {
	CollectorShared *shared;
	const LedgerSource *source;
	void *state;
};

static bool tenancy_wanted(const CollectorShared *shared)
{
	const CollectOptions *options = shared->options;

	if (options->system_wide && !shared->launcher)
		return false;
	if (options->tenancy || !options->counters || options->system_wide || options->totals_only)
		return options->tenancy;
	/* BPF counts at the least cost. Without privilege, only records can count switches. */
	return session_has_rights() || !events_kernel_is_countable();
}

static bool use_source(Tenancy *tenancy, const LedgerSource *source, GError **error)
{
	Ledger *ledger = tenancy->shared->ledger;

	tenancy->source = source;
	ledger->source_name = source->name;
	ledger->exact = source->exact;
	ledger->kernel_clock = source->kernel_clock;
	tenancy->state = source->open(tenancy->shared, error);
	return tenancy->state != NULL;
}

static void warn_of_polling(const Tenancy *tenancy, const GError *reason)
{
	const CollectorShared *shared = tenancy->shared;

	if (shared->options->tenancy)
		warnings_add_or_note(shared->warnings, !shared->launcher, "tenancy-source",
				     "exact tenancy is not available: %s", reason->message);
}

static bool name_forced_source(const Tenancy *tenancy, GError **error)
{
	g_prefix_error(error, "tenancy-source = %s cannot be used: ", tenancy->source->name);
	return false;
}

static bool choose_source(Tenancy *tenancy, GError **error)
{
	TenancySource forced = tenancy->shared->options->tenancy_source;
	g_autoptr(GError) reason = NULL;

	if (forced != TENANCY_AUTO)
		return use_source(tenancy, sources[forced], error) ||
		       name_forced_source(tenancy, error);
	if (use_source(tenancy, &bpf_source, &reason))
		return true;
	/* A build without BPF is its packager's choice, and no fault. */
	if (session_has_rights())
		warnings_add_or_note(
			tenancy->shared->warnings, reason->code != ENOPKG, "no-bpf",
			"BPF is not used, so watching costs more: %s; to do without it, "
			"set `tenancy-source = switch-records`",
			reason->message);
	warnings_mark_detail(tenancy->shared->warnings, "no-bpf");
	g_clear_error(&reason);
	if (use_source(tenancy, &switch_records_source, &reason))
		return true;
	warn_of_polling(tenancy, reason);
	return use_source(tenancy, &proc_source, error);
}

static void tenancy_close(void *state)
{
	Tenancy *tenancy = state;

	if (tenancy->state)
		tenancy->source->close(tenancy->state);
	g_clear_pointer(&tenancy->shared->ledger, ledger_free);
	tenancy->shared->tenancy = NULL;
	g_free(tenancy);
}

void tenancy_update_ledger(Tenancy *tenancy)
{
	tenancy->source->update(tenancy->state, UPDATE_SAMPLE);
}

bool tenancy_count(Tenancy *tenancy, Counter *counter)
{
	return tenancy && tenancy->source->count && tenancy->source->count(tenancy->state, counter);
}

static void *tenancy_open(CollectorShared *shared, GError **error)
{
	Tenancy *tenancy = g_new0(Tenancy, 1);

	tenancy->shared = shared;
	shared->ledger = ledger_new(shared->options->jit_threads, shared->options->gc_threads);
	shared->tenancy = tenancy;
	if (choose_source(tenancy, error))
		return tenancy;
	tenancy_close(tenancy);
	return NULL;
}

static void tenancy_begin(void *state)
{
	Tenancy *tenancy = state;

	ledger_reset(tenancy->shared->ledger);
	tenancy->source->begin(tenancy->state);
}

/* The threads that are known keep what they have used so far. */
static bool fall_back_to_polling(Tenancy *tenancy, GError **error)
{
	CollectorShared *shared = tenancy->shared;

	tenancy->source->update(tenancy->state, UPDATE_REFRESH);
	tenancy->source->close(tenancy->state);
	for (unsigned i = 0; i < shared->ledger->alive->len; i++)
		g_clear_pointer(&((Track *)shared->ledger->alive->pdata[i])->source_data, g_free);

	bool attached = use_source(tenancy, &proc_source, error);
	proc_source.begin(tenancy->state);
	for (unsigned i = 0; attached && i < shared->roots->len; i++)
		attached = proc_source.attach(tenancy->state,
					      g_array_index(shared->roots, pid_t, i), error);
	return attached;
}

static bool tenancy_attach(void *state, pid_t pid, GError **error)
{
	Tenancy *tenancy = state;
	g_autoptr(GError) reason = NULL;

	if (tenancy->shared->options->tenancy_source != TENANCY_AUTO)
		return tenancy->source->attach(tenancy->state, pid, error) ||
		       name_forced_source(tenancy, error);
	if (tenancy->source->attach(tenancy->state, pid, &reason))
		return true;
	warn_of_polling(tenancy, reason);
	return fall_back_to_polling(tenancy, error);
}

static void set_role_metrics(const Ledger *ledger, Iteration *it)
{
	RoleTotal jit = ledger_role_total(ledger, ROLE_JIT),
		  gc = ledger_role_total(ledger, ROLE_GC);
	if (ledger->hides_threads)
		jit.threads = gc.threads = 0;

	bool has_preempted = jit.threads > 0 && jit.preempted_ns != NOT_MEASURED;

	metrics_set(it->metrics, METRIC_JIT_CPU, jit.threads ? ns_to_seconds(jit.cpu_ns) : NAN);
	metrics_set(it->metrics, METRIC_JIT_PREEMPTED,
		    has_preempted ? ns_to_seconds(jit.preempted_ns) : NAN);
	metrics_set(it->metrics, METRIC_GC_CPU, gc.threads ? ns_to_seconds(gc.cpu_ns) : NAN);
}

static void set_runqueue_metric(const CollectorShared *shared)
{
	const Ledger *ledger = shared->ledger;

	if (ledger->exact)
		metrics_set(shared->it->metrics, METRIC_RUNQUEUE,
			    ledger_is_whole(ledger) ? ns_to_seconds(ledger_runqueue_ns(ledger))
						    : NAN);
	if (ledger_is_whole(ledger) && !ledger->kernel_clock)
		warnings_add_or_note(shared->warnings,
				     g_strcmp0(shared->options->primary, METRIC_RUNQUEUE) == 0,
				     "runqueue",
				     "without BPF, " METRIC_RUNQUEUE
				     " has the waits after a wake-up only for a command's first "
				     "thread; run as root, or on a root mount, for all of them");
}

static void warn_of_limits(const Ledger *ledger, Iteration *it)
{
	if (ledger->hides_threads)
		iteration_warn(
			it, "set-id",
			"the command ran a set-id program, which only root may watch, so its "
			"threads and counts are missing; submit the run as root");
	else if (ledger->saw_jvm && ledger_role_total(ledger, ROLE_JIT).threads == 0)
		iteration_warn(
			it, "no-jit-threads",
			"a JVM ran, but none of its threads has a compiler's name, so there is "
			"no JIT time; unless it runs with -Xint, name them in `jit-threads`");
	if (ledger->stays_dropped) {
		iteration_warn(it, "stays-limit",
			       "only the first %d stays are listed; tenancy.tsv has the complete "
			       "totals",
			       STAYS_PER_ITERATION_MAX);
		warnings_mark_detail(it->warnings, "stays-limit");
	}
	if (ledger->births > THREADS_PER_ITERATION_MAX)
		iteration_warn(it, "threads-limit",
			       "there were more than %d threads; the later ones are added up under "
			       "tid 0",
			       THREADS_PER_ITERATION_MAX);
}

static void tenancy_update(void *state, Update update)
{
	Tenancy *tenancy = state;
	const CollectorShared *shared = tenancy->shared;

	if (!shared_has_processes(shared))
		return;
	tenancy->source->update(tenancy->state, update);
	if (!shared->options->tenancy)
		return;
	set_role_metrics(shared->ledger, shared->it);
	set_runqueue_metric(shared);

	Iteration *it = shared->it;
	uint64_t age_ns = (it->end_ns ? it->end_ns : clock_now_ns()) - it->start_ns;

	if (update == UPDATE_SAMPLE) {
		ledger_mark(shared->ledger, age_ns);
		return;
	}
	it->recent_ns = shared->ledger->marked_ns ? shared->ledger->recent_ns : age_ns;
	ledger_publish(shared->ledger, it);
	if (update == UPDATE_FINAL) {
		iteration_sum_programs(it);
		warn_of_limits(shared->ledger, it);
	}
}

const Collector tenancy_collector = {
	.wanted = tenancy_wanted,
	.open = tenancy_open,
	.begin = tenancy_begin,
	.attach = tenancy_attach,
	.update = tenancy_update,
	.close = tenancy_close,
};
