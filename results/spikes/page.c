/* The scripts describe the layout of the data, in spikes-common.js. */
#include "results/spikes/page.h"

#include <inttypes.h>
#include <string.h>

#include "results/render/numbers.h"
#include "results/render/text-grid.h"
#include "results/spikes/detail.h"
#include "util/text.h"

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

/* Starts the next element of an array, or the next member of an object. */
static void separate(GString *out)
{
	if (!strchr("[{", out->str[out->len - 1]))
		g_string_append_c(out, ',');
}

static void put_count(GString *out, uint64_t count)
{
	separate(out);
	numbers_append_count(out, count);
}

static void put_member(GString *out, const char *key, double value)
{
	separate(out);
	g_string_append_printf(out, "\"%s\":", key);
	numbers_append_json(out, value);
}

static void put_name(GString *out, const Spikes *spikes, const char *name)
{
	long limit = NAME_CHARS_BUDGET / (spikes->function_count + spikes->traces->len);
	g_autofree char *shown = text_shorten(name, MIN(limit, NAME_CHARS_MAX));

	separate(out);
	text_append_json(out, shown);
}

static void put_histogram(GString *out, const SpikeCounts *buckets)
{
	separate(out);
	g_string_append(out, "\"outliers\":[");
	for (unsigned b = 0; b < SPIKES_BUCKETS; b++)
		put_count(out, buckets[b].outliers);
	g_string_append(out, "],\"over\":[");
	for (unsigned b = 0; b < SPIKES_BUCKETS; b++)
		put_count(out, buckets[b].over_threshold);
	g_string_append_c(out, ']');
}

static void put_chart(GString *out, const Spikes *spikes, const SpikeFunction *function)
{
	separate(out);
	g_string_append_c(out, '{');
	put_member(out, "id", (double)(function - spikes->functions));
	put_member(out, "calls", (double)function->calls);
	put_member(out, "median", function->p50_ns);
	put_member(out, "percentile", function->percentile_ns);
	put_member(out, "max", (double)function->max_ns);
	put_member(out, "threshold", function->threshold_ns);
	put_histogram(out, function->buckets);
	g_string_append_c(out, '}');
}

static void put_charts(GString *out, const Spikes *spikes)
{
	g_autofree const SpikeFunction **ranked = spikes_rank(spikes);
	SpikeCounts all[SPIKES_BUCKETS] = { 0 };

	g_string_append(out, ",\"charts\":[");
	for (unsigned f = 0; f < spikes->function_count; f++) {
		if (f < CHARTS_MAX)
			put_chart(out, spikes, ranked[f]);
		for (unsigned b = 0; b < SPIKES_BUCKETS; b++) {
			all[b].outliers += ranked[f]->buckets[b].outliers;
			all[b].over_threshold += ranked[f]->buckets[b].over_threshold;
		}
	}
	g_string_append(out, "],\"all\":{");
	put_histogram(out, all);
	g_string_append_c(out, '}');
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

static void put_overview(GString *out, const Spikes *spikes)
{
	size_t shared = shared_directory(spikes);

	g_string_append(out, "<script type=\"application/json\" id=\"overview\">{");
	put_member(out, "percentile", spikes->percentile);
	put_member(out, "calls", (double)spikes->calls);
	put_member(out, "faults", (double)spikes->faults);
	/* As text, because a clock's reading may be too large for a double. */
	g_string_append_printf(out, ",\"origin\":\"%" PRIu64 "\",\"edges\":[", spikes->edges_ns[0]);
	for (unsigned b = 0; b <= SPIKES_BUCKETS; b++)
		put_count(out, spikes->edges_ns[b] - spikes->edges_ns[0]);
	g_string_append(out, "],\"files\":[");
	for (unsigned t = 0; t < spikes->traces->len; t++)
		put_name(out, spikes, ((const Trace *)spikes->traces->pdata[t])->label + shared);
	g_string_append(out, "],\"names\":[");
	for (unsigned f = 0; f < spikes->function_count; f++)
		put_name(out, spikes, spikes->functions[f].name);
	g_string_append(out, "],\"notes\":[");
	for (unsigned i = 0; i < spikes->notes->len; i++) {
		separate(out);
		text_append_json(out, spikes->notes->pdata[i]);
	}
	g_string_append_c(out, ']');
	put_charts(out, spikes);
	g_string_append(out, "}</script>\n");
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
	for (unsigned i = 0; i < bucket->picks->len; i++) {
		const Pick *pick = &g_array_index(bucket->picks, Pick, i);

		put_count(out, pick->file);
		put_count(out, pick->call->function);
		put_count(out, pick->call->depth);
		put_count(out, pick->call->start_ns - spikes->edges_ns[0]);
		put_count(out, pick->call->duration_ns);
		put_count(out, spikes_kind(spikes, pick->call));
	}
	g_string_append(out, "],\"starts\":[");
	for (unsigned i = 0; !complete && i < detail->cells * spikes->traces->len; i++)
		put_count(out, bucket->starts[i]);
	g_string_append(out, "]}</script>\n");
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
	GString *out = spool->text;

	g_string_append_printf(
		out,
		"<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<link rel=\"icon\" href=\"data:,\">\n<title>Latency spikes</title>\n"
		"<style>\n%s</style>\n<body>\n<noscript>This page needs JavaScript. Its numbers "
		"are in functions.tsv, outliers.tsv and buckets.tsv.</noscript>\n",
		style);
	put_overview(out, spikes);

	g_autoptr(SpikeDetail) detail =
		detail_choose(spikes, calls_that_fit(spikes, PAGE_BUDGET_BYTES - out->len));
	for (unsigned b = 0; b < SPIKES_BUCKETS; b++) {
		put_bucket(out, spikes, detail, b);
		spool_drain(spool);
	}
	g_string_append_printf(out, "<script>\n\"use strict\";\n%s%s%s%s</script>\n</html>\n",
			       common_script, histogram_script, timeline_script, page_script);
}
