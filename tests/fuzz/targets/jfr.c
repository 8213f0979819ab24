/* The JSON of `jfr print`: each event that counts adds a whole number, and `top` stays text. */
#include "results/readers/jfr.h"

#include <math.h>

#include "results/flame/top.h"
#include "tests/fuzz/fuzz.h"

static void read_as(JfrEvent event, const char *data, size_t size)
{
	const JfrQuery query = { .event = event, .to_us = INT64_MAX, .attached = size % 2 };
	FILE *json = fmemopen((void *)data, size, "r");
	g_autoptr(StackTree) tree = stack_tree_new();
	g_auto(JfrSummary) summary = { 0 };
	g_autoptr(GString) top = g_string_new(NULL);
	g_autoptr(GError) error = NULL;

	g_assert_nonnull(json);
	fuzz_outcome(jfr_read(json, &query, tree, &summary, &error), &error);
	fclose(json);
	g_assert_true(isfinite(tree->root.total) && tree->root.total == floor(tree->root.total));
	g_assert_cmpfloat(tree->root.total, >=, (double)summary.events);
	g_assert_cmpuint(summary.truncated, <=, summary.events);
	top_render(tree, true, top);
	fuzz_assert_printable(top);
}

void fuzz_one(const char *data, size_t size)
{
	for (JfrEvent event = JFR_CPU; size > 0 && event <= JFR_LOCK; event++)
		read_as(event, data, size);
}
