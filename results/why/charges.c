#include "results/why/charges.h"

#include <math.h>

#include "util/clock.h"

#define BEHIND_OWN "[behind its own threads]"

/* A time on a CPU, and how long watched threads had run there before it. */
typedef struct {
	TimeSpan span;
	uint64_t earlier_ns;
} CpuRun;

/* The running of one program, which is shared out among the samples that fall in it. */
typedef struct {
	double ns;
	GArray *sites; /* of uint32_t */
} ProgramRun;

struct charges {
	const Timeline *timeline;
	/* A set of Cause, whose seconds are nanoseconds until the end. */
	GHashTable *causes;
	/* From a program to its ProgramRun. */
	GHashTable *programs;
	/* By CPU, an array of CpuRun in order, or NULL. */
	GPtrArray *cpus;
};

static void program_run_free(void *run)
{
	g_array_unref(((ProgramRun *)run)->sites);
	g_free(run);
}

static void runs_free(void *runs)
{
	if (runs)
		g_array_unref(runs);
}

static int by_start(const void *left, const void *right)
{
	uint64_t a = ((const CpuRun *)left)->span.from_ns,
		 b = ((const CpuRun *)right)->span.from_ns;

	return (a > b) - (a < b);
}

static void add_runs(GPtrArray *cpus, const ThreadHistory *thread)
{
	for (unsigned i = 0; i < thread->pauses->len; i++) {
		const Pause *pause = &g_array_index(thread->pauses, Pause, i);
		CpuRun run = { .span = thread_run_after(thread, (int)i) };

		if (pause->state == THREAD_UNEXPLAINED || run.span.to_ns <= run.span.from_ns)
			continue;
		if (pause->cpu >= cpus->len)
			g_ptr_array_set_size(cpus, pause->cpu + 1);
		if (!cpus->pdata[pause->cpu])
			cpus->pdata[pause->cpu] = g_array_new(FALSE, FALSE, sizeof(CpuRun));
		g_array_append_val(cpus->pdata[pause->cpu], run);
	}
}

/* A run whose end was not seen lasts until the next one. */
static void order_runs(GArray *runs)
{
	g_array_sort(runs, by_start);
	for (unsigned i = 1; i < runs->len; i++) {
		CpuRun *run = &g_array_index(runs, CpuRun, i), *before = run - 1;

		before->span.to_ns = MIN(before->span.to_ns, run->span.from_ns);
		run->earlier_ns = before->earlier_ns + before->span.to_ns - before->span.from_ns;
	}
}

Charges *charges_new(const Timeline *timeline)
{
	Charges *charges = g_new(Charges, 1);

	*charges = (Charges){
		.timeline = timeline,
		.causes = g_hash_table_new_full(cause_hash, cause_equal, g_free, NULL),
		.programs = g_hash_table_new_full(NULL, NULL, NULL, program_run_free),
		.cpus = g_ptr_array_new_with_free_func(runs_free),
	};
	for (unsigned i = 0; i < timeline->threads->len; i++)
		add_runs(charges->cpus, timeline_thread(timeline, i));
	for (unsigned cpu = 0; cpu < charges->cpus->len; cpu++)
		if (charges->cpus->pdata[cpu])
			order_runs(charges->cpus->pdata[cpu]);
	return charges;
}

void charges_free(Charges *charges)
{
	g_hash_table_unref(charges->causes);
	g_hash_table_unref(charges->programs);
	g_ptr_array_unref(charges->cpus);
	g_free(charges);
}

static void add_cause(GHashTable *causes, Cause cause)
{
	Cause *known = g_hash_table_lookup(causes, &cause);

	if (known)
		known->seconds += cause.seconds;
	else if (cause.seconds > 0)
		g_hash_table_add(causes, g_memdup2(&cause, sizeof(cause)));
}

void charge(Charges *charges, ThreadState state, const char *program, const char *function,
	    double ns)
{
	add_cause(charges->causes, (Cause){ thread_state_name(state), g_intern_string(program),
					    g_intern_string(function), .seconds = ns });
}

/* Charges the part of @span that lies in gaps, and gives the length of the rest. */
static double known_ns(Charges *charges, const ThreadHistory *thread, TimeSpan span)
{
	const GArray *gaps = charges->timeline->gaps;
	uint64_t lost_ns = 0;

	for (unsigned i = 0; i < gaps->len; i++) {
		TimeSpan gap = g_array_index(gaps, TimeSpan, i);

		if (gap.from_ns < span.to_ns && gap.to_ns > span.from_ns)
			lost_ns += MIN(gap.to_ns, span.to_ns) - MAX(gap.from_ns, span.from_ns);
	}
	if (lost_ns > 0)
		charge(charges, THREAD_UNEXPLAINED, thread->program,
		       timeline_site(charges->timeline, SITE_LOST)->function, (double)lost_ns);
	return (double)(span.to_ns - span.from_ns - lost_ns);
}

static unsigned first_sample_from(const GArray *samples, uint64_t time_ns)
{
	unsigned low = 0, high = samples->len;

	while (low < high) {
		unsigned middle = low + (high - low) / 2;

		if (g_array_index(samples, SiteSample, middle).time_ns < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void charge_running(Charges *charges, const ThreadHistory *thread, TimeSpan span)
{
	ProgramRun *run = g_hash_table_lookup(charges->programs, thread->program);
	double ns = known_ns(charges, thread, span);

	if (thread->role != ROLE_APP) {
		charge(charges, THREAD_RUNNING, thread->program,
		       thread->role == ROLE_GC ? "[GC]" : "[JIT compiler]", ns);
		return;
	}
	if (!run) {
		run = g_new0(ProgramRun, 1);
		run->sites = g_array_new(FALSE, FALSE, sizeof(uint32_t));
		g_hash_table_insert(charges->programs, (void *)thread->program, run);
	}
	run->ns += ns;
	for (unsigned i = first_sample_from(thread->samples, span.from_ns);
	     i < thread->samples->len; i++) {
		const SiteSample *sample = &g_array_index(thread->samples, SiteSample, i);

		if (sample->time_ns >= span.to_ns)
			break;
		g_array_append_val(run->sites, sample->site);
	}
}

/* How long watched threads had run on @cpu by @time_ns. */
static uint64_t watched_ns(const Charges *charges, unsigned cpu, uint64_t time_ns)
{
	const GArray *runs = cpu < charges->cpus->len ? charges->cpus->pdata[cpu] : NULL;
	unsigned low = 0, high = runs ? runs->len : 0;

	while (low < high) {
		unsigned middle = low + (high - low) / 2;

		if (g_array_index(runs, CpuRun, middle).span.from_ns < time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == 0)
		return 0;

	const CpuRun *run = &g_array_index(runs, CpuRun, low - 1);
	return run->earlier_ns + MIN(run->span.to_ns, time_ns) - run->span.from_ns;
}

void charge_runnable(Charges *charges, const ThreadHistory *thread, const Pause *pause,
		     TimeSpan span)
{
	double ns = known_ns(charges, thread, span);
	double own_ns = fmin(ns, (double)(watched_ns(charges, pause->cpu, span.to_ns) -
					  watched_ns(charges, pause->cpu, span.from_ns)));

	charge(charges, THREAD_RUNQUEUE, thread->program, BEHIND_OWN, own_ns);
	charge(charges, THREAD_RUNQUEUE, thread->program,
	       pause->after_idle ? "[waking an idle CPU]" : "[behind other programs]", ns - own_ns);
}

void charge_blocked(Charges *charges, const ThreadHistory *thread, const Pause *pause,
		    TimeSpan span)
{
	charge(charges, pause->state, thread->program,
	       timeline_site(charges->timeline, pause->site)->function,
	       known_ns(charges, thread, span));
}

double charges_total_ns(const Charges *charges)
{
	GHashTableIter iter;
	double ns = 0;
	void *each;

	for (g_hash_table_iter_init(&iter, charges->causes);
	     g_hash_table_iter_next(&iter, &each, NULL);)
		ns += ((const Cause *)each)->seconds;
	for (g_hash_table_iter_init(&iter, charges->programs);
	     g_hash_table_iter_next(&iter, NULL, &each);)
		ns += ((const ProgramRun *)each)->ns;
	return ns;
}

static void share_out(void *program, void *value, void *data)
{
	const ProgramRun *run = value;
	Charges *charges = data;
	double count = run->sites->len, period_ns = (double)charges->timeline->user_sample_ns;

	if (count == 0) {
		charge(charges, THREAD_RUNNING, program, "[not sampled]", run->ns);
		return;
	}

	double each_ns = period_ns > 0 ? fmin(period_ns, run->ns / count) : run->ns / count;
	for (unsigned i = 0; i < run->sites->len; i++)
		charge(charges, THREAD_RUNNING, program,
		       timeline_site(charges->timeline, g_array_index(run->sites, uint32_t, i))
			       ->function,
		       each_ns);
	if (each_ns == period_ns)
		charge(charges, THREAD_RUNNING, program, "[kernel]", run->ns - count * each_ns);
}

static bool may_be_throttled(const Cause *cause)
{
	return cause->state == thread_state_name(THREAD_RUNQUEUE) &&
	       strcmp(cause->function, BEHIND_OWN) != 0;
}

/* To the scheduler's records, a thread that a quota holds back is like one that was preempted. */
static void split_off_throttled(Charges *charges, double throttled_ns)
{
	g_autoptr(GList) all = g_hash_table_get_keys(charges->causes);
	double candidates_ns = 0;

	for (GList *item = all; item; item = item->next)
		candidates_ns += may_be_throttled(item->data) ? ((Cause *)item->data)->seconds : 0;
	for (GList *item = all; item; item = item->next) {
		Cause *cause = item->data;
		double ns = may_be_throttled(cause)
				    ? cause->seconds * fmin(throttled_ns / candidates_ns, 1)
				    : 0;

		cause->seconds -= ns;
		charge(charges, THREAD_THROTTLED, cause->program, "[cpu-limit]", ns);
	}
}

static int largest_first(const void *left, const void *right)
{
	double a = ((const Cause *)left)->seconds, b = ((const Cause *)right)->seconds;

	return (a < b) - (a > b);
}

static void append_sorted(GHashTable *from, double divisor, GArray *causes)
{
	g_autoptr(GList) all = g_list_sort(g_hash_table_get_keys(from), largest_first);

	for (GList *item = all; item; item = item->next) {
		Cause cause = *(Cause *)item->data;

		cause.seconds /= divisor;
		if (cause.seconds > 0)
			g_array_append_val(causes, cause);
	}
}

void charges_finish(Charges *charges, double divisor, double throttled_seconds, GArray *causes)
{
	g_autoptr(GHashTable) small = g_hash_table_new_full(cause_hash, cause_equal, g_free, NULL);

	g_hash_table_foreach(charges->programs, share_out, charges);
	if (throttled_seconds > 0)
		split_off_throttled(charges, throttled_seconds * NS_PER_S);
	append_sorted(charges->causes, divisor * NS_PER_S, causes);

	for (unsigned i = CAUSES_PER_ITERATION_MAX; i < causes->len; i++) {
		const Cause *cause = &g_array_index(causes, Cause, i);

		add_cause(small, (Cause){ cause->state, g_intern_static_string("*"),
					  g_intern_static_string(FUNCTION_MANY),
					  .seconds = cause->seconds });
	}
	g_array_set_size(causes, MIN(causes->len, CAUSES_PER_ITERATION_MAX));
	append_sorted(small, 1, causes);
}
