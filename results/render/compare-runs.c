#include "results/render/compare-runs.h"

#include <math.h>
#include <string.h>

#include "results/model/metric.h"
#include "results/render/benchmark-verdict.h"
#include "results/render/gate-text.h"
#include "results/render/text-grid.h"
#include "results/render/verdict.h"
#include "results/render/why.h"
#include "util/error.h"
#include "util/text.h"

#define SENTENCES_MAX 10
#define WARNINGS_MAX 10
#define HOST_LINES_MAX 100
#define COMMAND_CHARS_SHOWN 100

typedef struct {
	const CompareRequest *request;
	/* The earlier one first. */
	const RunData *runs[2];
	unsigned run_count;
	GString *out;
	/* Each benchmark of a harness is compared, in place of their geometric mean. */
	bool by_benchmark;
} CompareText;

/* In Markdown each line is an item of a list. */
static void say(const CompareText *page, const char *format, ...) G_GNUC_PRINTF(2, 3);
static void say(const CompareText *page, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *text = g_strdup_vprintf(format, args);
	va_end(args);
	if (page->request->markdown)
		markdown_append(g_string_append(page->out, "- "), text);
	else
		text_append_sentence(page->out, text);
	g_string_append_c(page->out, '\n');
}

static void end_paragraph(const CompareText *page)
{
	if (!g_str_has_suffix(page->out->str, "\n\n"))
		g_string_append_c(page->out, '\n');
}

static bool check_metric(const CompareText *page, const char *metric, GError **error)
{
	g_autoptr(GPtrArray) known = g_ptr_array_new();

	for (unsigned run = 0; run < page->run_count; run++) {
		const GPtrArray *variants = page->runs[run]->variants;

		for (unsigned i = 0; i < variants->len; i++) {
			const SampleSet *set = &((const VariantData *)variants->pdata[i])->samples;

			if (sample_set_find(set, metric))
				return true;
			for (unsigned j = 0; j < set->in_order->len; j++)
				g_ptr_array_add(
					known,
					(char *)((Samples *)set->in_order->pdata[j])->metric);
		}
	}
	/* Where nothing was measured, the fault is the run's and not the name's. */
	if (known->len == 0 || strchr(metric, '*'))
		return true;
	g_ptr_array_add(known, NULL);

	const char *nearest = text_nearest(metric, (const char *const *)known->pdata);
	if (nearest)
		return fail(error, EINVAL, "unknown metric \"%s\"; did you mean \"%s\"?", metric,
			    nearest);
	return fail(error, EINVAL, "unknown metric \"%s\"; a run's results/VARIANT/ lists them",
		    metric);
}

static const char *variant_name(const RunData *data, unsigned index)
{
	return ((const VariantData *)data->variants->pdata[index])->name;
}

/* Only absolute limits need nothing to compare with. */
static bool needs_baseline(const CompareRequest *request)
{
	for (unsigned i = 0; i < request->limits->len; i++)
		if (g_array_index(request->limits, Limit, i).kind == LIMIT_RELATIVE)
			return true;
	return request->limits->len == 0 || !isnan(request->max_regression);
}

static bool check_request(const CompareText *page, GError **error)
{
	const CompareRequest *request = page->request;
	const RunData *run = request->run, *earlier = request->earlier;

	for (const char *const *metric = request->metrics; metric && *metric; metric++)
		if (!check_metric(page, *metric, error))
			return false;
	for (unsigned i = 0; i < request->limits->len && request->limits != run->criteria.limits;
	     i++)
		if (!check_metric(page, g_array_index(request->limits, Limit, i).metric, error))
			return false;
	for (unsigned i = 0; i < run->variants->len; i++)
		if (comparison_baseline(run->variants->pdata[i], earlier))
			return true;
	if (earlier && earlier->variants->len > 0 && run->variants->len > 0)
		return fail(error, EINVAL,
			    "two runs are matched by variant name, and these have none in common: "
			    "%s has \"%s\" and %s has \"%s\"",
			    earlier->label, variant_name(earlier, 0), run->label,
			    variant_name(run, 0));
	if (earlier || run->state != STATE_DONE || !needs_baseline(request))
		return true;
	if (run->variants->len > 1)
		return fail(error, EINVAL, "no two variants of %s differ in %s alone", run->label,
			    run->criteria.compare_by);
	return fail(error, EINVAL, "%s has only one variant; name a second run to compare with it",
		    run->label);
}

static void say_states(const CompareText *page)
{
	for (unsigned i = 0; i < page->run_count; i++) {
		const RunData *run = page->runs[i];

		if (run->state != STATE_DONE)
			say(page, "%s is %s, not done%s%s", run->label, state_name(run->state),
			    run->error->len ? ": " : "", run->error->str);
		if (run->criteria.shard.count)
			say(page, "%s is only shard %u/%u of its suite", run->label,
			    run->criteria.shard.number, run->criteria.shard.count);
	}
}

static void say_verdict(const CompareText *page, const Comparison *comparison, bool several)
{
	const char *ours = variant_title(comparison->variant);
	const char *theirs = variant_title(comparison->baseline);
	bool across = page->run_count == 2;
	/* `bench` numbers its variants, so namesakes in two runs may be any two commands. */
	bool alike = across && g_str_equal(ours, theirs), named = alike && several;
	g_autofree char *name = !across ? g_strdup(ours)
				: alike ? g_strdup(page->runs[1]->label)
					: g_strjoin(" in ", ours, page->runs[1]->label, NULL);
	g_autofree char *baseline_name =
		!across ? g_strdup(theirs)
		: alike ? g_strdup(page->runs[0]->label)
			: g_strjoin(" in ", theirs, page->runs[0]->label, NULL);
	g_autofree char *sentence =
		verdict_sentence(comparison, name, baseline_name, comparison->higher_is_better);

	say(page, "%s%s%s", named ? ours : "", named ? ": " : "", sentence);
}

/* Of a long list, only the first few that are worse. */
static void say_verdicts(const CompareText *page, const GArray *comparisons)
{
	g_autoptr(GArray) means = suite_means(comparisons);

	for (unsigned i = 0; i < MIN(means->len, SENTENCES_MAX); i++) {
		g_autofree char *sentence =
			verdict_suite_sentence(&g_array_index(means, SuiteMean, i));

		say(page, "%s", sentence);
	}
	for (unsigned i = 0, said = 0; i < comparisons->len && said < SENTENCES_MAX; i++) {
		const Comparison *comparison = &g_array_index(comparisons, Comparison, i);

		if (comparisons->len <= SENTENCES_MAX || comparison_is_worse(comparison)) {
			say_verdict(page, comparison, comparisons->len > 1);
			said++;
		}
	}
}

static void say_benchmarks(const CompareText *page, const GArray *comparisons)
{
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);

	benchmark_verdict_sentences(comparisons, lines);
	for (unsigned i = 0; i < lines->len; i++)
		say(page, "%s", (const char *)lines->pdata[i]);
}

/* @comparisons are of one metric, or else of a harness's benchmarks. */
static void show_table(const CompareText *page, const GArray *comparisons)
{
	static const char *const headings[] = { "geomean",	"n",	  "baseline", "n", "ratio",
						"95% interval", "verdict" };
	const Comparison *first = &g_array_index(comparisons, Comparison, 0);
	bool one_variant = first->variant == first[comparisons->len - 1].variant;
	g_autoptr(TextGrid) grid = text_grid_new();

	text_grid_row(grid, page->by_benchmark ? "benchmark" : first->metric);
	for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
		text_grid_cell(grid, headings[i]);
	text_grid_align_left(grid, G_N_ELEMENTS(headings));
	for (unsigned i = 0; i < comparisons->len; i++) {
		const Comparison *comparison = &g_array_index(comparisons, Comparison, i);
		const char *metric = comparison->metric,
			   *title = variant_title(comparison->variant);
		g_autofree char *both = g_strconcat(title, ": ", metric, NULL);

		text_grid_row(grid, !page->by_benchmark ? title : one_variant ? metric : both);
		text_grid_cell(grid, metric_format(metric, comparison->geomean).text);
		text_grid_cellf(grid, "%zu", comparison->n);
		text_grid_cell(grid, metric_format(metric, comparison->baseline_geomean).text);
		text_grid_cellf(grid, "%zu", comparison->baseline_n);
		text_grid_cell(grid, verdict_ratio(comparison).text);
		text_grid_cell(grid, verdict_interval(comparison).text);
		text_grid_cell(grid, verdict_name(comparison->verdict));
	}
	(page->request->markdown ? text_grid_render_markdown : text_grid_render)(grid, page->out);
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

static void say_if_different(const CompareText *page, const char *file, const Pairs *old,
			     const Pairs *new, const char *key)
{
	g_autofree char *before = values_of(old, key);
	g_autofree char *after = values_of(new, key);

	if (strcmp(before, after) != 0)
		say(page, "caution: %s %s differs: %s in %s, %s in %s", file, key,
		    *before ? before : "absent", page->runs[0]->label, *after ? after : "absent",
		    page->runs[1]->label);
}

static void say_differences(const CompareText *page)
{
	static const char *const settings[] = { "cpus", "version", "primary" };
	const RunData *old = page->runs[0], *new = page->runs[1];
	g_autoptr(GHashTable) said = g_hash_table_new(g_str_hash, g_str_equal);

	for (unsigned run = 0; run < page->run_count; run++) {
		const Pairs *host = page->runs[run]->host;

		for (unsigned i = 0; i < MIN(host->len, HOST_LINES_MAX); i++) {
			char *key = g_array_index(host, Pair, i).key;

			if (g_hash_table_add(said, key))
				say_if_different(page, "the host's", old->host, new->host, key);
		}
	}
	for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
		say_if_different(page, "the run's", old->info, new->info, settings[i]);
}

static void say_unmatched(const CompareText *page, const RunData *run, const RunData *other)
{
	for (unsigned i = 0; i < run->variants->len; i++)
		if (!run_data_variant(other, variant_name(run, i)))
			say(page, "caution: only %s has the variant %s, so it is not compared",
			    run->label, variant_name(run, i));
}

static void say_other_commands(const CompareText *page)
{
	const GPtrArray *variants = page->runs[1]->variants;

	for (unsigned i = 0, said = 0; i < variants->len && said < SENTENCES_MAX; i++) {
		const VariantData *new = variants->pdata[i];
		const VariantData *old = comparison_baseline(new, page->runs[0]);

		if (!old || g_str_equal(old->command, new->command))
			continue;

		g_autofree char *before = text_shorten(old->command, COMMAND_CHARS_SHOWN);
		g_autofree char *after = text_shorten(new->command, COMMAND_CHARS_SHOWN);

		say(page, "caution: the command of the variant %s differs: %s in %s, %s in %s",
		    new->name, before, page->runs[0]->label, after, page->runs[1]->label);
		said++;
	}
}

static void say_cautions(const CompareText *page)
{
	if (page->run_count == 1) {
		if (verdict_drift_caution(page->runs[0]))
			say(page, "caution: %s", verdict_drift_caution(page->runs[0]));
		return;
	}
	say(page, "caution: two runs are not interleaved, so a drift of the machine can pass for a "
		  "difference; two variants of one run rule that out");
	say_differences(page);
	say_other_commands(page);
	say_unmatched(page, page->runs[0], page->runs[1]);
	say_unmatched(page, page->runs[1], page->runs[0]);
}

static void say_warnings(const CompareText *page, const RunData *run)
{
	g_auto(GStrv) lines = g_strsplit(run->warnings->str, "\n", WARNINGS_MAX + 1);

	for (unsigned i = 0; lines[i]; i++)
		if (*lines[i])
			say(page, "warning of %s: %s", run->label,
			    i < WARNINGS_MAX ? lines[i] : "more are in its warnings file");
}

/* Why @comparison does not pass --max-regression, or NULL. What cannot be judged does not. */
static char *find_regression(const Comparison *comparison, double limit)
{
	/* A benchmark that is new cannot have become slower. */
	if (comparison->baseline_n == 0 && comparison->n > 0 &&
	    comparison->baseline->samples.benchmark_names > 0 &&
	    run_data_is_benchmark(comparison->variant->run, comparison->metric))
		return NULL;
	if (isnan(comparison->ratio))
		return g_strdup_printf("has no ratio for %s", comparison->metric);
	if (isnan(comparison->low))
		return g_strdup("has no interval; that takes two iterations a side");
	if (variant_failed_share(comparison->variant) > variant_failed_share(comparison->baseline))
		return g_strdup("has a larger share of failed iterations than its baseline");
	if (comparison_is_worse_by(comparison, limit, comparison->higher_is_better))
		return g_strdup_printf("is more than %s worse in %s",
				       format_setting_percent(limit).text, comparison->metric);
	return NULL;
}

/* Owned sentences. @lists has an array of Comparison for each metric. */
static GPtrArray *list_regressions(const CompareText *page, const GPtrArray *lists)
{
	GPtrArray *reasons = g_ptr_array_new_with_free_func(g_free);

	for (unsigned i = 0; i < page->run_count; i++)
		if (page->runs[i]->state != STATE_DONE)
			g_ptr_array_add(reasons,
					g_strconcat(page->runs[i]->label, " is not done", NULL));
	if (reasons->len == 0 && ((const GArray *)lists->pdata[0])->len == 0)
		g_ptr_array_add(reasons, g_strdup("there is nothing to compare"));
	for (unsigned i = 0; i < lists->len; i++) {
		const GArray *comparisons = lists->pdata[i];

		for (unsigned j = 0; j < comparisons->len; j++) {
			const Comparison *comparison = &g_array_index(comparisons, Comparison, j);
			g_autofree char *reason =
				find_regression(comparison, page->request->max_regression);

			if (reason)
				g_ptr_array_add(reasons,
						g_strjoin(" ", variant_title(comparison->variant),
							  reason, NULL));
		}
	}
	return reasons;
}

static GateOutcome say_max_regression(const CompareText *page, const char *const *metrics,
				      const GPtrArray *lists)
{
	g_autoptr(GPtrArray) reasons = list_regressions(page, lists);
	g_autofree char *names = g_strjoinv(" or ", (char **)metrics);

	for (unsigned i = 0; i < reasons->len; i++)
		say(page, "gate failed: %s", (const char *)reasons->pdata[i]);
	if (reasons->len > 0)
		return GATE_FAIL;
	say(page, "gate passed: nothing is shown to be more than %s worse in %s",
	    format_setting_percent(page->request->max_regression).text, names);
	return GATE_PASS;
}

static GateOutcome say_gate(const CompareText *page)
{
	g_autoptr(Gate) gate =
		gate_judge(page->request->run, page->request->earlier, page->request->limits);
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);

	gate_sentences(gate, false, lines);
	for (unsigned i = 0; i < lines->len; i++)
		say(page, "%s", (const char *)lines->pdata[i]);
	return gate->outcome;
}

bool compare_runs(const CompareRequest *request, GString *out, GateOutcome *outcome, GError **error)
{
	const RunData *first = request->earlier ? request->earlier : request->run;
	const CompareText page = {
		request,
		{ first, request->run },
		request->earlier ? 2 : 1,
		out,
		!request->metrics && run_data_has_harness(request->run) &&
			g_str_equal(run_data_primary(first), METRIC_GEOMEAN),
	};
	const char *const primary[] = { page.by_benchmark ? "any benchmark"
							  : run_data_primary(first),
					NULL };
	const char *const *metrics = request->metrics ? request->metrics : primary;
	g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);

	if (!check_request(&page, error))
		return false;
	say_states(&page);
	if (page.by_benchmark) {
		g_ptr_array_add(lists, comparison_list_benchmarks(request->run, request->earlier));
		say_benchmarks(&page, lists->pdata[0]);
	}
	for (unsigned i = 0; metrics[i] && !page.by_benchmark; i++) {
		g_ptr_array_add(lists,
				comparison_list_for(request->run, request->earlier, metrics[i]));
		say_verdicts(&page, lists->pdata[i]);
	}
	if (!isnan(request->max_regression))
		*outcome = say_max_regression(&page, metrics, lists);
	else
		*outcome = request->limits->len > 0 ? say_gate(&page) : GATE_PASS;
	for (unsigned i = 0; i < lists->len; i++) {
		if (out->len > 0)
			end_paragraph(&page);
		if (((const GArray *)lists->pdata[i])->len > 0)
			show_table(&page, lists->pdata[i]);
	}
	if (request->markdown && !request->earlier)
		why_render_markdown(request->run, out);
	end_paragraph(&page);
	say_cautions(&page);
	for (unsigned i = 0; i < page.run_count; i++)
		say_warnings(&page, page.runs[i]);
	if (g_str_has_suffix(out->str, "\n\n"))
		g_string_truncate(out, out->len - 1);
	return true;
}
