#include "results/model/iteration.h"

#include <math.h>
#include <string.h>

static void thread_free(void *data)
{
	Thread *thread = data;

	g_array_unref(thread->totals);
	g_array_unref(thread->stays);
	g_free(thread);
}

static void pulse_clear(void *data)
{
	g_array_unref(((Pulse *)data)->metrics);
}

Iteration *iteration_new(unsigned number, const char *variant, IterationKind kind,
			 Warnings *warnings)
{
	Iteration *it = g_new(Iteration, 1);

	*it = (Iteration){
		.number = number,
		.variant = variant,
		.kind = kind,
		.exit_code = -1,
		.metrics = g_array_new(FALSE, FALSE, sizeof(Metric)),
		.counts = g_array_new(FALSE, FALSE, sizeof(Count)),
		.threads = g_ptr_array_new_with_free_func(thread_free),
		.series = g_array_new(FALSE, FALSE, sizeof(SeriesPoint)),
		.programs = g_array_new(FALSE, FALSE, sizeof(ProgramTotal)),
		.pulses = g_array_new(FALSE, FALSE, sizeof(Pulse)),
		.causes = g_array_new(FALSE, FALSE, sizeof(Cause)),
		.rss = { NOT_MEASURED, NOT_MEASURED, NOT_MEASURED },
		.warnings = warnings,
	};
	g_array_set_clear_func(it->pulses, pulse_clear);
	return it;
}

void iteration_free(Iteration *it)
{
	if (!it)
		return;
	g_free(it->failure);
	g_array_unref(it->metrics);
	g_array_unref(it->counts);
	g_ptr_array_unref(it->threads);
	g_array_unref(it->series);
	g_array_unref(it->programs);
	g_array_unref(it->pulses);
	g_array_unref(it->causes);
	g_free(it);
}

const char *iteration_kind_name(IterationKind kind)
{
	static const char *const names[KIND_COUNT] = {
		[KIND_MEASURED] = "measured",	[KIND_WARMUP] = "warmup",
		[KIND_COLD] = "cold",		[KIND_PROFILED] = "profiled",
		[KIND_SNAPSHOT] = "snapshot",	[KIND_ALONE] = "alone",
		[KIND_OTHER] = "other",		[KIND_FAILED] = "failed",
		[KIND_EXPLAINED] = "explained",
	};

	return names[kind];
}

const char *thread_role_name(ThreadRole role)
{
	static const char *const names[] = { "app", "jit", "gc" };

	return names[role];
}

static int find_metric(const GArray *metrics, const char *name)
{
	for (unsigned i = 0; i < metrics->len; i++)
		if (strcmp(g_array_index(metrics, Metric, i).name, name) == 0)
			return (int)i;
	return -1;
}

void metrics_set(GArray *metrics, const char *name, double value)
{
	int index = find_metric(metrics, name);

	if (!isfinite(value)) {
		if (index >= 0)
			g_array_remove_index(metrics, index);
	} else if (index >= 0) {
		g_array_index(metrics, Metric, index).value = value;
	} else {
		Metric metric = { g_intern_string(name), value };

		g_array_append_val(metrics, metric);
	}
}

double metrics_get(const GArray *metrics, const char *name)
{
	int index = find_metric(metrics, name);

	return index < 0 ? NAN : g_array_index(metrics, Metric, index).value;
}

Thread *iteration_add_thread(Iteration *it, pid_t pid, pid_t tid)
{
	Thread *thread = g_new0(Thread, 1);

	thread->pid = pid;
	thread->tid = tid;
	thread->totals = g_array_new(FALSE, FALSE, sizeof(Stay));
	thread->stays = g_array_new(FALSE, FALSE, sizeof(Stay));
	g_ptr_array_add(it->threads, thread);
	return thread;
}

Pulse *iteration_add_pulse(Iteration *it, const char *load, bool measured)
{
	Pulse pulse = {
		.load = g_intern_string(load),
		.measured = measured,
		.metrics = g_array_new(FALSE, FALSE, sizeof(Metric)),
	};

	g_array_append_val(it->pulses, pulse);
	return &g_array_index(it->pulses, Pulse, it->pulses->len - 1);
}

RoleTotal iteration_role_total(const Iteration *it, ThreadRole role)
{
	RoleTotal total = { 0 };
	uint64_t busiest_ns = 0;

	for (unsigned i = 0; i < it->threads->len; i++) {
		const Thread *thread = it->threads->pdata[i];

		if (thread->role != role)
			continue;
		if (total.threads++ == 0 || thread->cpu_ns > busiest_ns) {
			busiest_ns = thread->cpu_ns;
			total.main_tid = thread->tid;
		}
		total.cpu_ns += thread->cpu_ns;
		if (thread->preempted_ns == NOT_MEASURED)
			total.preempted_ns = NOT_MEASURED;
		else if (total.preempted_ns != NOT_MEASURED)
			total.preempted_ns += thread->preempted_ns;
	}
	return total;
}

static int busiest_first(const void *left, const void *right)
{
	const ProgramTotal *a = left, *b = right;

	return (a->cpu_ns < b->cpu_ns) - (a->cpu_ns > b->cpu_ns);
}

void iteration_sum_programs(Iteration *it)
{
	/* Each to a position in it->programs, plus one. */
	g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) by_pid = g_hash_table_new(NULL, NULL);

	g_array_set_size(it->programs, 0);
	/* First threads come first: those of an attached process are found in any order. */
	for (unsigned i = 0, count = it->threads->len; i < 2 * count; i++) {
		Thread *thread = it->threads->pdata[i < count ? i : i - count];

		if ((thread->tid == thread->pid) != (i < count))
			continue;

		void *position = g_hash_table_lookup(by_pid, GINT_TO_POINTER(thread->pid));
		bool is_new = !position || thread->tid == thread->pid;

		if (is_new && !(position = g_hash_table_lookup(by_name, thread->name))) {
			ProgramTotal added = { .processes = 0 };

			g_strlcpy(added.name, thread->name, sizeof(added.name));
			g_array_append_val(it->programs, added);
			position = GUINT_TO_POINTER(it->programs->len);
			g_hash_table_insert(by_name, thread->name, position);
		}

		ProgramTotal *program =
			&g_array_index(it->programs, ProgramTotal, GPOINTER_TO_UINT(position) - 1);

		g_hash_table_insert(by_pid, GINT_TO_POINTER(thread->pid), position);
		program->processes += is_new;
		program->cpu_ns += thread->cpu_ns;
	}
	g_array_sort(it->programs, busiest_first);
}

unsigned cause_hash(const void *cause)
{
	const Cause *key = cause;

	return (g_direct_hash(key->state) * 31 + g_direct_hash(key->program)) * 31 +
	       g_direct_hash(key->function);
}

gboolean cause_equal(const void *left, const void *right)
{
	const Cause *a = left, *b = right;

	return a->state == b->state && a->program == b->program && a->function == b->function;
}
