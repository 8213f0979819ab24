#include "results/render/compare-runs.h"

#include <math.h>
#include <string.h>

#include "results/model/metric.h"
#include "results/render/text-grid.h"
#include "results/render/verdict.h"
#include "util/error.h"
#include "util/text.h"

#define SENTENCES_MAX 10
#define WARNINGS_MAX 10
#define HOST_LINES_MAX 100

typedef struct {
	const CompareRequest *request;
	const LabelledRun *old, *new;
	unsigned run_count;
	const char *metric;
	bool higher_is_better;
	GArray *comparisons; /* of Comparison */
	GString *out;
} Job;

/* In Markdown each line is an item of a list. */
static void say(const Job *job, const char *format, ...) G_GNUC_PRINTF(2, 3);
static void say(const Job *job, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *text = g_strdup_vprintf(format, args);
	va_end(args);
	if (job->request->markdown)
		markdown_append(g_string_append(job->out, "- "), text);
	else
		text_append_sentence(job->out, text);
	g_string_append_c(job->out, '\n');
}

static void end_paragraph(const Job *job)
{
	if (!g_str_has_suffix(job->out->str, "\n\n"))
		g_string_append_c(job->out, '\n');
}

static bool check_metric(const Job *job, GError **error)
{
	g_autoptr(GPtrArray) known = g_ptr_array_new();

	for (unsigned run = 0; run < job->run_count; run++) {
		const GPtrArray *variants = job->request->runs[run].data->variants;

		for (unsigned i = 0; i < variants->len; i++) {
			const SampleSet *set = &((const VariantData *)variants->pdata[i])->samples;

			if (sample_set_find(set, job->metric))
				return true;
			for (unsigned j = 0; j < set->in_order->len; j++)
				g_ptr_array_add(
					known,
					(char *)((Samples *)set->in_order->pdata[j])->metric);
		}
	}
	/* Where nothing was measured, the fault is the run's and not the name's. */
	if (!job->request->metric || known->len == 0)
		return true;
	g_ptr_array_add(known, NULL);

	const char *nearest = text_nearest(job->metric, (const char *const *)known->pdata);
	if (nearest)
		return fail(error, EINVAL, "unknown metric \"%s\"; did you mean \"%s\"?",
			    job->metric, nearest);
	return fail(error, EINVAL, "unknown metric \"%s\"; a run's results/VARIANT/ lists them",
		    job->metric);
}

static bool compare_variants(Job *job, GError **error)
{
	const RunData *data = job->old->data;

	for (unsigned i = 1; i < data->variants->len; i++) {
		Comparison comparison =
			comparison_in_run(data, data->variants->pdata[i], job->metric);

		g_array_append_val(job->comparisons, comparison);
	}
	return job->comparisons->len > 0 || data->state != STATE_DONE ||
	       fail(error, EINVAL, "%s has only one variant; name a second run to compare with it",
		    job->old->label);
}

static const char *variant_name(const RunData *data, unsigned index)
{
	return ((const VariantData *)data->variants->pdata[index])->name;
}

static bool compare_namesakes(Job *job, GError **error)
{
	const RunData *old = job->old->data, *new = job->new->data;
	CompareMethod method = { .precision = run_data_precision(old) };

	for (unsigned i = 0; i < old->variants->len; i++)
		method.family += run_data_variant(new, variant_name(old, i)) != NULL;
	for (unsigned i = 0; i < old->variants->len; i++) {
		const VariantData *namesake = run_data_variant(new, variant_name(old, i));

		if (!namesake)
			continue;

		Comparison comparison =
			comparison_make(namesake, old->variants->pdata[i], job->metric, method);
		g_array_append_val(job->comparisons, comparison);
	}
	if (method.family > 0 || old->variants->len == 0 || new->variants->len == 0)
		return true;
	return fail(error, EINVAL,
		    "two runs are matched by variant name, and these have none in common: %s has "
		    "\"%s\" and %s has \"%s\"",
		    job->old->label, variant_name(old, 0), job->new->label, variant_name(new, 0));
}

static void say_states(const Job *job)
{
	for (unsigned i = 0; i < job->run_count; i++) {
		const LabelledRun *run = &job->request->runs[i];

		if (run->data->state != STATE_DONE)
			say(job, "%s is %s, not done%s%s", run->label, state_name(run->data->state),
			    run->data->error->len ? ": " : "", run->data->error->str);
	}
}

static void say_verdict(const Job *job, const Comparison *comparison)
{
	bool across = job->run_count == 2, named = across && job->comparisons->len > 1;
	g_autofree char *sentence = verdict_sentence(
		comparison, across ? job->new->label : comparison->variant->name,
		across ? job->old->label : comparison->baseline->name, job->higher_is_better);

	say(job, "%s%s%s", named ? comparison->variant->name : "", named ? ": " : "", sentence);
}

static void show_table(const Job *job)
{
	static const char *const headings[] = { "geomean",	"n",	  "baseline", "n", "ratio",
						"95% interval", "verdict" };
	g_autoptr(TextGrid) grid = text_grid_new();

	text_grid_row(grid, job->metric);
	for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
		text_grid_cell(grid, headings[i]);
	text_grid_align_left(grid, G_N_ELEMENTS(headings));
	for (unsigned i = 0; i < job->comparisons->len; i++) {
		const Comparison *comparison = &g_array_index(job->comparisons, Comparison, i);

		text_grid_row(grid, comparison->variant->name);
		text_grid_cell(grid, metric_format(job->metric, comparison->geomean).text);
		text_grid_cellf(grid, "%zu", comparison->n);
		text_grid_cell(grid, metric_format(job->metric, comparison->baseline_geomean).text);
		text_grid_cellf(grid, "%zu", comparison->baseline_n);
		text_grid_cell(grid, verdict_ratio(comparison).text);
		text_grid_cell(grid, verdict_interval(comparison).text);
		text_grid_cell(grid, verdict_name(comparison->verdict));
	}
	(job->request->markdown ? text_grid_render_markdown : text_grid_render)(grid, job->out);
}

/* A key may have several lines. The caller owns the result. */
static char *values_of(const Pairs *pairs, const char *key)
{
	GString *values = g_string_new(NULL);

	for (unsigned i = 0; i < MIN(pairs->len, HOST_LINES_MAX); i++)
		if (strcmp(g_array_index(pairs, Pair, i).key, key) == 0)
			g_string_append_printf(values, "%s%s", values->len ? "; " : "",
					       g_array_index(pairs, Pair, i).value);
	return g_string_free(values, FALSE);
}

static void say_if_different(const Job *job, const char *file, const Pairs *old, const Pairs *new,
			     const char *key)
{
	g_autofree char *before = values_of(old, key);
	g_autofree char *after = values_of(new, key);

	if (strcmp(before, after) != 0)
		say(job, "caution: %s %s differs: %s in %s, %s in %s", file, key,
		    *before ? before : "absent", job->old->label, *after ? after : "absent",
		    job->new->label);
}

static void say_differences(const Job *job)
{
	static const char *const settings[] = { "cpus", "version", "primary" };
	const RunData *old = job->old->data, *new = job->new->data;
	g_autoptr(GHashTable) said = g_hash_table_new(g_str_hash, g_str_equal);

	for (unsigned run = 0; run < job->run_count; run++) {
		const Pairs *host = job->request->runs[run].data->host;

		for (unsigned i = 0; i < MIN(host->len, HOST_LINES_MAX); i++) {
			char *key = g_array_index(host, Pair, i).key;

			if (g_hash_table_add(said, key))
				say_if_different(job, "the host's", old->host, new->host, key);
		}
	}
	for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
		say_if_different(job, "the run's", old->info, new->info, settings[i]);
}

static void say_unmatched(const Job *job, const LabelledRun *run, const LabelledRun *other)
{
	for (unsigned i = 0; i < run->data->variants->len; i++)
		if (!run_data_variant(other->data, variant_name(run->data, i)))
			say(job, "caution: only %s has the variant %s, so it is not compared",
			    run->label, variant_name(run->data, i));
}

static void say_cautions(const Job *job)
{
	if (job->run_count == 1) {
		if (verdict_drift_caution(job->old->data))
			say(job, "caution: %s", verdict_drift_caution(job->old->data));
		return;
	}
	say(job, "caution: two runs are not interleaved, so a drift of the machine can pass for a "
		 "difference; two variants of one run rule that out");
	say_differences(job);
	say_unmatched(job, job->old, job->new);
	say_unmatched(job, job->new, job->old);
}

static void say_warnings(const Job *job, const LabelledRun *run)
{
	g_auto(GStrv) lines = g_strsplit(run->data->warnings->str, "\n", WARNINGS_MAX + 1);

	for (unsigned i = 0; lines[i]; i++)
		if (*lines[i])
			say(job, "warning of %s: %s", run->label,
			    i < WARNINGS_MAX ? lines[i] : "more are in its warnings file");
}

/* What cannot be judged does not pass. */
static bool apply_gate(const Job *job)
{
	double limit = job->request->max_regression;
	Label percent = format_setting_percent(limit);
	size_t before = job->out->len;

	for (unsigned i = 0; i < job->run_count; i++)
		if (job->request->runs[i].data->state != STATE_DONE)
			say(job, "gate failed: %s is not done", job->request->runs[i].label);
	if (job->out->len == before && job->comparisons->len == 0)
		say(job, "gate failed: there is nothing to compare");
	for (unsigned i = 0; i < job->comparisons->len; i++) {
		const Comparison *comparison = &g_array_index(job->comparisons, Comparison, i);
		const char *name = comparison->variant->name;

		if (isnan(comparison->ratio))
			say(job, "gate failed: %s has no ratio for %s", name, job->metric);
		else if (isnan(comparison->low))
			say(job,
			    "gate failed: %s has no interval; that takes two iterations a side",
			    name);
		else if (variant_failed_share(comparison->variant) >
			 variant_failed_share(comparison->baseline))
			say(job,
			    "gate failed: %s has a larger share of failed iterations than its "
			    "baseline",
			    name);
		else if (comparison_is_worse_by(comparison, limit, job->higher_is_better))
			say(job, "gate failed: %s is more than %s worse in %s", name, percent.text,
			    job->metric);
	}
	if (job->out->len > before)
		return false;
	say(job, "gate passed: nothing is shown to be more than %s worse in %s", percent.text,
	    job->metric);
	return true;
}

bool compare_runs(const CompareRequest *request, GString *out, bool *passed, GError **error)
{
	g_autoptr(GArray) comparisons = g_array_new(FALSE, FALSE, sizeof(Comparison));
	unsigned run_count = request->runs[1].data ? 2 : 1;
	Job job = {
		.request = request,
		.old = &request->runs[0],
		.new = &request->runs[run_count - 1],
		.run_count = run_count,
		.metric =
			request->metric ? request->metric : run_data_primary(request->runs[0].data),
		.comparisons = comparisons,
		.out = out,
	};

	job.higher_is_better = run_data_higher_is_better(job.old->data, job.metric) ||
			       run_data_higher_is_better(job.new->data, job.metric);
	if (!check_metric(&job, error) ||
	    !(run_count == 2 ? compare_namesakes : compare_variants)(&job, error))
		return false;

	say_states(&job);
	for (unsigned i = 0; i < comparisons->len && comparisons->len <= SENTENCES_MAX; i++)
		say_verdict(&job, &g_array_index(comparisons, Comparison, i));
	*passed = isnan(request->max_regression) || apply_gate(&job);
	if (out->len > 0)
		end_paragraph(&job);
	if (comparisons->len > 0)
		show_table(&job);
	end_paragraph(&job);
	say_cautions(&job);
	for (unsigned i = 0; i < run_count; i++)
		say_warnings(&job, &request->runs[i]);
	if (g_str_has_suffix(out->str, "\n\n"))
		g_string_truncate(out, out->len - 1);
	return true;
}
