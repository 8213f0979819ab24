#include "results/render/brief-verdict.h"

#include <string.h>

#include "results/render/brief-figures.h"
#include "results/render/gate-text.h"
#include "results/render/verdict.h"

/* A sentence calls a variant with a longer title by its number. */
#define TITLE_WIDTH_MAX 32
#define SENTENCES_MAX 3

static int compare_title_lengths(const void *a, const void *b)
{
	size_t x = strlen(variant_title(*(VariantData *const *)a));
	size_t y = strlen(variant_title(*(VariantData *const *)b));

	return (x < y) - (x > y);
}

/* Puts numbers in place of long titles, and a word in place of the primary metric's name. */
static char *shorten_sentence(const RunData *data, const char *sentence)
{
	g_autoptr(GPtrArray) variants = lineup_new(data, LINEUP_BY_PARAMETERS);
	const char *primary = run_data_primary(data);
	GString *text = g_string_new(sentence);

	/* One title may be a part of a longer one. */
	g_ptr_array_sort(variants, compare_title_lengths);
	for (unsigned i = 0; i < variants->len; i++) {
		unsigned index;

		if (screen_width(variant_title(variants->pdata[i])) <= TITLE_WIDTH_MAX)
			continue;
		g_ptr_array_find(data->variants, variants->pdata[i], &index);

		g_autofree char *name = brief_name_in_sentence(data, index);
		g_string_replace(text, variant_title(variants->pdata[i]), name, 0);
	}
	g_string_replace(text, primary, brief_metric_word(primary), 1);
	return g_string_free(text, FALSE);
}

static Tone choose_last_tone(const RunData *data)
{
	static const Tone of_gate[] = {
		[GATE_PASS] = TONE_GOOD, [GATE_UNDECIDED] = TONE_CAUTION, [GATE_FAIL] = TONE_BAD
	};
	g_autoptr(Gate) gate = gate_of_run(data);

	if (data->state != STATE_DONE)
		return data->state == STATE_FAILED ? TONE_BAD : TONE_CAUTION;
	return gate ? of_gate[gate->outcome] : TONE_STRONG;
}

static void add_sentence(GPtrArray *sentences, const Comparison *comparison)
{
	g_ptr_array_add(sentences, verdict_sentence(comparison, variant_title(comparison->variant),
						    variant_title(comparison->baseline),
						    comparison->higher_is_better));
}

static int compare_ratios(const void *a, const void *b)
{
	double x = ((const Comparison *)a)->ratio, y = ((const Comparison *)b)->ratio;

	return (x > y) - (x < y);
}

/* Each one that is shown, or of many the two extremes. */
static void add_differences(GPtrArray *sentences, const GArray *comparisons)
{
	g_autoptr(GArray) shown = g_array_new(FALSE, FALSE, sizeof(Comparison));

	for (unsigned i = 0; i < comparisons->len; i++)
		if (brief_differs(&g_array_index(comparisons, Comparison, i)))
			g_array_append_vals(shown, &g_array_index(comparisons, Comparison, i), 1);
	g_array_sort(shown, compare_ratios);
	for (unsigned i = 0; i < shown->len; i++)
		if (shown->len <= SENTENCES_MAX || i == 0 || i + 1 == shown->len)
			add_sentence(sentences, &g_array_index(shown, Comparison, i));
}

/* As in "against the baseline: 2 worse, 3 unclear". */
static char *count_verdicts(const GArray *comparisons)
{
	enum {
		BETTER,
		WORSE,
		SAME,
		UNCLEAR,
		ABSENT,
		KINDS
	};
	static const char *const words[] = { "better", "worse", "same", "unclear",
					     "with no verdict" };
	GString *text = g_string_new(NULL);
	unsigned counts[KINDS] = { 0 }, more = G_MAXUINT;

	for (unsigned i = 0; i < comparisons->len; i++) {
		const Comparison *one = &g_array_index(comparisons, Comparison, i);
		unsigned needed = one->verdict == VERDICT_UNCLEAR ? verdict_more_rounds(one) : 0;

		if (brief_differs(one))
			counts[comparison_is_worse(one) ? WORSE : BETTER]++;
		else
			counts[one->verdict == VERDICT_SAME	 ? SAME
			       : one->verdict == VERDICT_UNCLEAR ? UNCLEAR
								 : ABSENT]++;
		more = needed ? MIN(more, needed) : more;
	}
	for (int kind = 0; kind < KINDS; kind++)
		if (counts[kind])
			g_string_append_printf(text, "%s%u %s", text->len ? ", " : "", counts[kind],
					       words[kind]);
	g_string_prepend(text, "against the baseline: ");
	if (more != G_MAXUINT)
		g_string_append_printf(text, "; at least %u more %s needed", more,
				       more == 1 ? "round" : "rounds");
	return g_string_free(text, FALSE);
}

/* Below rows, a sentence for each comparison would only repeat them. */
static GPtrArray *list_sentences(const RunData *data)
{
	if (data->variants->len <= BRIEF_PARAGRAPHS_MAX || data->state != STATE_DONE ||
	    !data->of_kind[KIND_MEASURED] || !run_data_compared(data) || run_data_has_harness(data))
		return verdict_headlines(data);

	GPtrArray *sentences = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GArray) comparisons = comparison_list_for(data, NULL, run_data_primary(data));
	g_autoptr(GArray) means = suite_means(comparisons);
	g_autoptr(Gate) gate = gate_of_run(data);

	g_ptr_array_add(sentences, count_verdicts(comparisons));
	add_differences(sentences, comparisons);
	for (unsigned i = 0; i < MIN(means->len, SENTENCES_MAX); i++)
		g_ptr_array_add(sentences,
				verdict_suite_sentence(&g_array_index(means, SuiteMean, i)));
	if (gate)
		gate_sentences(gate, true, sentences);
	return sentences;
}

/* Where not all sentences fit, the first ones and the very last do. */
void brief_put_verdict(Screen *screen, const RunData *data, int max_lines)
{
	g_autoptr(GPtrArray) sentences = list_sentences(data);
	int end = screen->lines + max_lines;

	/* Why the run is not done is the first sentence, and matters most. */
	if (data->state != STATE_DONE)
		g_ptr_array_add(sentences, g_ptr_array_steal_index(sentences, 0));
	if (data->state != STATE_DONE && !data->of_kind[KIND_MEASURED])
		g_ptr_array_remove_range(sentences, 0, sentences->len - 1);
	for (unsigned i = 0; i < sentences->len; i++) {
		bool is_last = i + 1 == sentences->len;
		int room = end - screen->lines - (is_last ? 0 : 2);
		g_autofree char *text = is_last && data->state != STATE_DONE
						? g_strdup(sentences->pdata[i])
						: shorten_sentence(data, sentences->pdata[i]);

		if (room > 0)
			screen_put_wrapped(screen, is_last ? choose_last_tone(data) : TONE_STRONG,
					   text, 2, is_last ? room : MIN(room, 2));
	}
}
