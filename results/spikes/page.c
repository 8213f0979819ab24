/* The scripts describe the layout of the data, in spikes-common.js. */
#include "results/spikes/page.h"

#include <inttypes.h>
#include <string.h>

#include "results/page/page.h"
#include "results/render/json.h"
#include "results/spikes/detail.h"

/*
 * The page stays under 20 MB: this much for the overview and the calls, and the rest for the
 * counts of starts, of which there are at most 384,000.
 */
#define PAGE_BUDGET_BYTES 16000000
#define CALLS_MAX 400000
#define CHARTS_MAX 200
/* Shared by the names of all functions and files. One may take six bytes as JSON. */
#define NAME_CHARS_BUDGET 1000000
#define NAME_CHARS_MAX 300
#define WORST_CALLS 5
#define UNFINISHED_MAX 500

static const char style[] = {
#include "spikes.css.inc"
};
static const char common_script[] = {
#include "spikes-common.js.inc"
};
static const char histogram_script[] = {
#include "spikes-histogram.js.inc"
};
static const char timeline_script[] = {
#include "spikes-timeline.js.inc"
};
static const char page_script[] = {
#include "spikes-page.js.inc"
};

static void put_name(GString *out, const Spikes *spikes, const char *name)
{
	long limit = NAME_CHARS_BUDGET / (spikes->function_count + spikes->traces->len);

	json_put_name(out, NULL, name, MIN(limit, NAME_CHARS_MAX));
}

static void put_item(GString *out, uint64_t count)
{
	json_put_number(out, NULL, (double)count);
}

static void put_histogram(GString *out, const SpikeCounts *buckets)
{
	json_open(out, "outliers", '[');
	for (unsigned b = 0; b < SPIKES_BUCKETS; b++)
		put_item(out, buckets[b].outliers);
	json_close(out, ']');
	json_open(out, "over", '[');
	for (unsigned b = 0; b < SPIKES_BUCKETS; b++)
		put_item(out, buckets[b].over_threshold);
	json_close(out, ']');
}

static void put_call(GString *out, const Spikes *spikes, const Pick *pick)
{
	put_item(out, pick->file);
	put_item(out, pick->call->function);
	put_item(out, pick->call->depth);
	put_item(out, pick->call->start_ns - spikes->edges_ns[0]);
	put_item(out, pick->call->duration_ns);
	put_item(out, spikes_kind(spikes, pick->call));
}

static void put_chart(GString *out, const Spikes *spikes, const SpikeFunction *function,
		      const GArray *worst)
{
	json_open(out, NULL, '{');
	json_put_number(out, "id", (double)(function - spikes->functions));
	json_put_number(out, "calls", (double)function->calls);
	json_put_number(out, "median", function->p50_ns);
	json_put_number(out, "percentile", function->percentile_ns);
	json_put_number(out, "max", (double)function->max_ns);
	json_put_number(out, "threshold", function->threshold_ns);
	put_histogram(out, function->buckets);
	json_open(out, "worst", '[');
	for (unsigned i = 0; i < worst->len; i++) {
		const Pick *pick = &g_array_index(worst, Pick, i);

		if (&spikes->functions[pick->call->function] == function)
			put_call(out, spikes, pick);
	}
	json_close(out, ']');
	json_close(out, '}');
}

static void put_charts(GString *out, const Spikes *spikes)
{
	g_autofree const SpikeFunction **ranked = spikes_rank(spikes);
	g_autoptr(GArray) worst = detail_worst_calls(spikes, WORST_CALLS);
	SpikeCounts all[SPIKES_BUCKETS] = { 0 };

	json_open(out, "charts", '[');
	for (unsigned f = 0; f < spikes->function_count; f++) {
		if (f < CHARTS_MAX)
			put_chart(out, spikes, ranked[f], worst);
		for (unsigned b = 0; b < SPIKES_BUCKETS; b++) {
			all[b].outliers += ranked[f]->buckets[b].outliers;
			all[b].over_threshold += ranked[f]->buckets[b].over_threshold;
		}
	}
	json_close(out, ']');
	json_open(out, "all", '{');
	put_histogram(out, all);
	json_close(out, '}');
}

static void put_unfinished(GString *out, const Spikes *spikes)
{
	unsigned count = 0;

	json_open(out, "unfinished", '[');
	for (unsigned t = 0; t < spikes->traces->len; t++) {
		const Trace *trace = spikes->traces->pdata[t];

		for (unsigned i = 0; i < trace->unfinished_count && count++ < UNFINISHED_MAX; i++) {
			const UnfinishedCall *call = &trace->unfinished[i];

			json_open(out, NULL, '{');
			json_put_number(out, "file", t);
			json_put_name(out, "name", call->function, 200);
			json_put_number(out, "depth", call->depth);
			/* It may have begun before the first complete call. */
			json_put_number(out, "start",
					(double)(int64_t)(call->start_ns - spikes->edges_ns[0]));
			json_close(out, '}');
		}
	}
	json_close(out, ']');
}

/* The length of the directory part that all files' labels share. */
static size_t shared_directory(const Spikes *spikes)
{
	const char *first = ((const Trace *)spikes->traces->pdata[0])->label;
	size_t length = strlen(first);

	for (unsigned t = 0; t < spikes->traces->len; t++) {
		const char *label = ((const Trace *)spikes->traces->pdata[t])->label;

		while (length > 0 &&
		       (first[length - 1] != '/' || strncmp(first, label, length) != 0))
			length--;
	}
	return length;
}

/* Outside a run, the first file stands for all. The caller owns it. */
static char *make_title(const Spikes *spikes)
{
	if (spikes->title)
		return g_strdup_printf("Latency spikes of %s", spikes->title);
	return g_strdup_printf("Latency spikes of %s%s",
			       ((const Trace *)spikes->traces->pdata[0])->label,
			       spikes->traces->len > 1 ? " and others" : "");
}

static void put_overview(GString *out, const Spikes *spikes, const char *title)
{
	size_t shared = shared_directory(spikes);

	page_begin_data(out);
	json_put_text(out, "title", title);
	json_put_number(out, "percentile", spikes->percentile);
	json_put_number(out, "calls", (double)spikes->calls);
	json_put_number(out, "faults", (double)spikes->faults);
	/* As text, because a clock's reading may be too large for a double. */
	g_string_append_printf(out, "\"origin\":\"%" PRIu64 "\",", spikes->edges_ns[0]);
	json_open(out, "edges", '[');
	for (unsigned b = 0; b <= SPIKES_BUCKETS; b++)
		put_item(out, spikes->edges_ns[b] - spikes->edges_ns[0]);
	json_close(out, ']');
	json_open(out, "files", '[');
	for (unsigned t = 0; t < spikes->traces->len; t++)
		put_name(out, spikes, ((const Trace *)spikes->traces->pdata[t])->label + shared);
	json_close(out, ']');
	json_open(out, "names", '[');
	for (unsigned f = 0; f < spikes->function_count; f++)
		put_name(out, spikes, spikes->functions[f].name);
	json_close(out, ']');
	json_open(out, "notes", '[');
	for (unsigned i = 0; i < spikes->notes->len; i++)
		json_put_text(out, NULL, spikes->notes->pdata[i]);
	json_close(out, ']');
	put_charts(out, spikes);
	put_unfinished(out, spikes);
	page_end_data(out);
}

static void put_bucket(GString *out, const Spikes *spikes, const SpikeDetail *detail, unsigned b)
{
	const BucketDetail *bucket = &detail->buckets[b];
	bool complete = bucket->picks->len == bucket->calls;

	g_string_append_printf(
		out,
		"<script type=\"application/json\" class=\"bucket\" data-calls=\"%" PRIu64
		"\" data-drawn=\"%u\">{\"calls\":[",
		bucket->calls, bucket->picks->len);
	for (unsigned i = 0; i < bucket->picks->len; i++)
		put_call(out, spikes, &g_array_index(bucket->picks, Pick, i));
	json_close(out, ']');
	json_open(out, "starts", '[');
	for (unsigned i = 0; !complete && i < detail->cells * spikes->traces->len; i++)
		put_item(out, bucket->starts[i]);
	json_close(out, ']');
	json_close(out, '}');
	json_end(out);
	g_string_append(out, "</script>\n");
}

/* With its comma. */
static unsigned width_of(uint64_t number)
{
	return number < 10 ? 2 : 1 + width_of(number / 10);
}

/* How many calls fit in @bytes, if each of their numbers is as long as it can be. */
static uint64_t calls_that_fit(const Spikes *spikes, uint64_t bytes)
{
	uint64_t span_ns = spikes->edges_ns[SPIKES_BUCKETS] - spikes->edges_ns[0];
	unsigned width = width_of(spikes->traces->len) + width_of(spikes->function_count) +
			 width_of(TRACE_DEPTH_MAX) + 2 * width_of(span_ns) + width_of(3);

	return MIN(bytes / width, CALLS_MAX);
}

void spikes_write_page(const Spikes *spikes, Spool *spool)
{
	const char *scripts[] = { common_script, histogram_script, timeline_script, page_script,
				  NULL };
	g_autofree char *title = make_title(spikes);
	GString *out = spool->text;

	page_begin(out, title, style);
	g_string_append(out, "<noscript>This page needs JavaScript. Its numbers are in "
			     "functions.tsv, outliers.tsv and buckets.tsv.</noscript>\n");
	put_overview(out, spikes, title);

	g_autoptr(SpikeDetail) detail =
		detail_choose(spikes, calls_that_fit(spikes, PAGE_BUDGET_BYTES - out->len));
	for (unsigned b = 0; b < SPIKES_BUCKETS; b++) {
		put_bucket(out, spikes, detail, b);
		spool_drain(spool);
	}
	page_end(out, scripts);
}
