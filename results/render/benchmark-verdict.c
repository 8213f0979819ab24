#include "results/render/benchmark-verdict.h"

#include <math.h>
#include <string.h>

#include "results/render/verdict-numbers.h"

/* Of the slower, of the faster, and of those that were not compared. */
#define NAMED_MAX 3

/* Two runs go by their own names. */
static const char *name_side(const Comparison *comparison, const VariantData *side)
{
	return comparison->variant->run == comparison->baseline->run ? variant_title(side)
								     : side->run->label;
}

static char *say_counts(const GArray *comparisons)
{
	static const struct {
		Verdict verdict;
		const char *words;
	} kinds[] = {
		{ VERDICT_HIGHER, "slower" },	{ VERDICT_LOWER, "faster" },
		{ VERDICT_SAME, "the same" },	{ VERDICT_UNCLEAR, "unclear" },
		{ VERDICT_NA, "not compared" },
	};
	const Comparison *all = &g_array_index(comparisons, Comparison, 0);
	unsigned counts[G_N_ELEMENTS(kinds)] = { 0 }, variants = 0;
	GString *out = g_string_new(NULL);
	const char *separator = ":";

	for (unsigned i = 0; i < comparisons->len; i++) {
		counts[all[i].verdict]++;
		variants += i == 0 || all[i].variant != all[i - 1].variant;
	}
	if (variants == 1)
		g_string_printf(out, "%s against %s", name_side(all, all->variant),
				name_side(all, all->baseline));
	else
		g_string_printf(out, "%u variants against their baselines", variants);
	g_string_append_printf(out, ", %u benchmark%s%s", comparisons->len,
			       comparisons->len == 1 ? "" : "s", variants == 1 ? "" : " in all");
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
		if (counts[kinds[i].verdict] == 0)
			continue;
		g_string_append_printf(out, "%s %u %s", separator, counts[kinds[i].verdict],
				       kinds[i].words);
		separator = ",";
	}
	return g_string_free(out, FALSE);
}

static char *say_one(const Comparison *comparison, bool several)
{
	const char *metric = comparison->metric, *name = name_side(comparison, comparison->variant);
	bool across = comparison->variant->run != comparison->baseline->run;
	g_autofree char *subject = g_strdup_printf(
		"%s%s%.*s", across && several ? variant_title(comparison->variant) : "",
		across && several ? ": " : "", (int)(strlen(metric) - strlen("_seconds")), metric);
	Label size, range;

	if (comparison->verdict == VERDICT_NA)
		return g_strdup_printf("%s has no time in %s", subject,
				       comparison->n ? name_side(comparison, comparison->baseline)
						     : name);
	verdict_size(comparison, &size, &range);
	return g_strdup_printf("%s is %s %s in %s (%s)", subject, size.text,
			       comparison->verdict == VERDICT_HIGHER ? "slower" : "faster", name,
			       range.text);
}

/* By the end of the interval that is nearer to 1, so that noise alone puts none first. */
static int by_certain_size(const void *left, const void *right)
{
	const Comparison *a = *(const Comparison *const *)left,
			 *b = *(const Comparison *const *)right;
	double x = MAX(a->low, 1 / a->high), y = MAX(b->low, 1 / b->high);

	return (x < y) - (x > y);
}

static void name_largest(const GArray *comparisons, Verdict verdict, GPtrArray *lines)
{
	const Comparison *all = &g_array_index(comparisons, Comparison, 0);
	g_autoptr(GPtrArray) chosen = g_ptr_array_new();

	for (unsigned i = 0; i < comparisons->len; i++)
		if (all[i].verdict == verdict && isnan(all[i].difference))
			g_ptr_array_add(chosen, (Comparison *)&all[i]);
	g_ptr_array_sort(chosen, by_certain_size);
	for (unsigned i = 0; i < MIN(chosen->len, NAMED_MAX); i++)
		g_ptr_array_add(lines, say_one(chosen->pdata[i],
					       all->variant != all[comparisons->len - 1].variant));
}

void benchmark_verdict_sentences(const GArray *comparisons, GPtrArray *lines)
{
	if (comparisons->len == 0)
		return;
	g_ptr_array_add(lines, say_counts(comparisons));
	name_largest(comparisons, VERDICT_HIGHER, lines);
	name_largest(comparisons, VERDICT_LOWER, lines);
	name_largest(comparisons, VERDICT_NA, lines);
}
