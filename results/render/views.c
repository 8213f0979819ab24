#include "results/render/views.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#include "results/render/numbers.h"
#include "results/tables/columns.h"
#include "results/tables/pairs.h"
#include "util/clock.h"
#include "util/text.h"
#include "util/units.h"

char *views_file_name(const char *name)
{
	GString *out = g_string_new(NULL);

	text_append_file_name(out, name);
	if (out->len > NAME_MAX) {
		g_autofree char *digest =
			g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);

		g_string_truncate(out, (size_t)(g_utf8_prev_char(out->str + 200) - out->str));
		g_string_append_printf(out, "~%.16s", digest);
	}
	return g_string_free(out, FALSE);
}

static void append_cpu(GString *out, const char *prefix, int cpu)
{
	g_string_append(out, prefix);
	numbers_append_count(out, cpu < 0 ? NOT_MEASURED : (uint64_t)cpu);
}

void views_render_counts(const GArray *counts, FileSet *files)
{
	GString *all = file_set_add(files, "counters");

	for (unsigned i = 0; i < counts->len; i++) {
		const Count *count = &g_array_index(counts, Count, i);

		append_cpu(all, "CPU", count->cpu);
		g_string_append(all, ": ");
		text_append_line(all, count->event);
		g_string_append_c(all, '\t');
		numbers_append_real(all, count->value);
		g_string_append_c(all, '\n');
		if (count->cpu < 0 || isnan(count->value))
			continue;

		g_autofree char *event = views_file_name(count->event);
		GString *one = file_set_add(files, "cpu/%d/%s", count->cpu, event);

		numbers_append_real(one, count->value);
		g_string_append_c(one, '\n');
	}
}

static void append_stay(GString *out, const Stay *stay)
{
	append_cpu(out, "| CPU-", stay->cpu);
	g_string_append_c(out, '/');
	numbers_append_count(out, stay->cpu_ns / NS_PER_US);
	g_string_append(out, "us ");
}

static void show_thread(const Thread *thread, GString *out)
{
	bool in_order = thread->stays->len > 0 && thread->stays->len <= STAYS_PER_LINE_MAX &&
			thread->stays->len >= thread->stay_count;
	const GArray *stays = in_order ? thread->stays : thread->totals;
	g_autofree char *name = g_strndup(thread->name, sizeof(thread->name));

	for (unsigned i = 0; i < stays->len; i++)
		append_stay(out, &g_array_index(stays, Stay, i));
	if (stays->len == 0)
		append_stay(out, &(Stay){ .cpu = -1, .cpu_ns = thread->cpu_ns });
	if (!in_order && thread->stay_count > 0)
		g_string_append_printf(out, "| %" PRIu64 " stays ", thread->stay_count);
	g_string_append(out, "| ");
	text_append_line(out, name);
	g_string_append_c(out, '\n');
}

static int by_cpu_time(const void *left, const void *right)
{
	const Thread *a = *(const Thread *const *)left, *b = *(const Thread *const *)right;

	if (a->cpu_ns != b->cpu_ns)
		return a->cpu_ns < b->cpu_ns ? -1 : 1;
	return (a->tid > b->tid) - (a->tid < b->tid);
}

void views_show_tenancy(const Iteration *it, GString *out)
{
	g_autoptr(GPtrArray) threads = g_ptr_array_sized_new(it->threads->len);

	g_ptr_array_extend(threads, it->threads, NULL, NULL);
	g_ptr_array_sort(threads, by_cpu_time);
	for (unsigned i = 0; i < threads->len; i++)
		show_thread(threads->pdata[i], out);
}

static void show_jit(const Iteration *it, GString *out)
{
	RoleTotal jit = iteration_role_total(it, ROLE_JIT);
	bool known = jit.threads > 0;

	put_real(out, "cpu_seconds", known ? ns_to_seconds(jit.cpu_ns) : NAN);
	put_real(out, "preempted_seconds",
		 known && jit.preempted_ns != NOT_MEASURED ? ns_to_seconds(jit.preempted_ns) : NAN);
	put_count(out, "threads", known ? jit.threads : NOT_MEASURED);
	put_count(out, "main_tid", known ? (uint64_t)jit.main_tid : NOT_MEASURED);
}

static void show_rss(const Iteration *it, GString *out)
{
	put_count(out, "bytes", it->rss.bytes);
	put_count(out, "peak_bytes", it->rss.peak_bytes);
	put_count(out, "tree_peak_bytes", it->rss.tree_peak_bytes);
}

static const struct {
	const char *name;
	void (*show)(const Iteration *it, GString *out);
} views[] = {
	{ "tenancy", views_show_tenancy },
	{ "jit", show_jit },
	{ "rss", show_rss },
};

void views_render(const Iteration *it, FileSet *files)
{
	g_autoptr(Iteration) nothing = it ? NULL : iteration_new(0, "", KIND_MEASURED, NULL);

	if (!it)
		it = nothing;
	for (size_t i = 0; i < G_N_ELEMENTS(views); i++)
		views[i].show(it, file_set_add(files, "%s", views[i].name));
	views_render_counts(it->counts, files);
}

void views_show_info(const Iteration *it, GString *out)
{
	g_autofree char *cpus = cpu_list_format(&it->cpus);

	put_count(out, "iteration", it->number);
	put_text(out, "variant", it->variant);
	put_count(out, "round", it->round ? it->round : NOT_MEASURED);
	put_text(out, "kind", iteration_kind_name(it->kind));
	put_text(out, "started",
		 it->started_unix_us ? units_timestamp(it->started_unix_us).text : NULL);
	put_text(out, "cpus", *cpus ? cpus : NULL);
	put_count(out, "exit_code", it->exit_code < 0 ? NOT_MEASURED : (uint64_t)it->exit_code);
	if (it->failure)
		put_text(out, "failure", it->failure);
	for (unsigned i = 0; i < it->metrics->len; i++) {
		const Metric *metric = &g_array_index(it->metrics, Metric, i);
		g_autofree char *key = g_strdelimit(g_strdup(metric->name), " ", '_');

		put_real(out, key, metric->value);
	}
}

static int by_recent_cpu_time(const void *left, const void *right)
{
	const Thread *a = *(const Thread *const *)left, *b = *(const Thread *const *)right;

	return (a->recent.cpu_ns < b->recent.cpu_ns) - (a->recent.cpu_ns > b->recent.cpu_ns);
}

/* @amount for each nanosecond of @span_ns, times @scale. */
static void cell_rate(GString *out, uint64_t amount, uint64_t span_ns, double scale)
{
	cell_real(out, amount == NOT_MEASURED
			       ? NAN
			       : round(10 * scale * (double)amount / (double)span_ns) / 10);
}

void views_show_top(const Iteration *it, GString *out)
{
	g_autoptr(GPtrArray) busy = g_ptr_array_new();

	g_string_append(out, "pid\ttid\tcpu_percent\twaiting_percent\tswitches_per_second\tname\n");
	if (!it)
		return;
	for (unsigned i = 0; i < it->threads->len; i++)
		if (((const Thread *)it->threads->pdata[i])->recent.cpu_ns > 0)
			g_ptr_array_add(busy, it->threads->pdata[i]);
	g_ptr_array_sort(busy, by_recent_cpu_time);
	for (unsigned i = 0; i < busy->len; i++) {
		const Thread *thread = busy->pdata[i];

		cell_index(out, thread->pid);
		cell_index(out, thread->tid);
		cell_rate(out, thread->recent.cpu_ns, it->recent_ns, 100);
		cell_rate(out, thread->recent.runqueue_ns, it->recent_ns, 100);
		cell_rate(out, thread->recent.switches, it->recent_ns, NS_PER_S);
		cell_text(out, thread->name);
		row_end(out);
	}
}
