/* The paragraphs of the file `why`, and each variant's time by state. */
#include "results/render/report/parts.h"
#include "results/render/why.h"
#include "results/why/timeline.h"

#define VARIANTS_SHOWN_MAX 24
#define TEXT_CHARS_MAX 600

/* Empties @heading, and releases @lines. */
static void put_paragraph(GString *out, GString *heading, GArray *lines, bool is_difference)
{
	json_open(out, NULL, '{');
	json_put_cut(out, "heading", g_strchomp(heading->str), TEXT_CHARS_MAX);
	json_put_bool(out, "isDifference", is_difference);
	json_open(out, "causes", '[');
	for (unsigned i = 0; i < lines->len; i++) {
		const WhyLine *line = &g_array_index(lines, WhyLine, i);

		json_open(out, NULL, '{');
		json_put_text(out, "state", line->cause.state);
		json_put_name(out, "program", line->cause.state ? line->cause.program : "", 60);
		json_put_name(out, "function", line->cause.function, 200);
		json_put_rounded(out, "seconds", line->cause.seconds);
		json_put_rounded(out, "low", line->low);
		json_put_rounded(out, "high", line->high);
		json_close(out, '}');
	}
	json_close(out, ']');
	json_close(out, '}');
	g_string_truncate(heading, 0);
	g_array_unref(lines);
}

static void put_states(GString *out, const VariantData *variant)
{
	g_autoptr(GArray) causes = causes_of_variant(variant);

	json_open(out, NULL, '{');
	report_put_variant(out, "variant", variant);
	json_open(out, "parts", '[');
	for (ThreadState state = 0; state <= THREAD_UNEXPLAINED; state++) {
		double seconds = 0;

		for (unsigned i = 0; i < causes->len; i++) {
			const Cause *cause = &g_array_index(causes, CauseEstimate, i).cause;

			seconds += g_str_equal(cause->state, thread_state_name(state))
					   ? cause->seconds
					   : 0;
		}
		if (seconds <= 0)
			continue;
		json_open(out, NULL, '[');
		json_put_text(out, NULL, thread_state_name(state));
		json_put_rounded(out, NULL, seconds);
		json_close(out, ']');
	}
	json_close(out, ']');
	json_close(out, '}');
}

void report_put_why(GString *out, const RunData *data)
{
	g_autoptr(GPtrArray) explained = g_ptr_array_new();
	g_autoptr(GString) text = g_string_new(NULL);

	for (unsigned i = 0; i < data->variants->len; i++)
		if (((const VariantData *)data->variants->pdata[i])->explained > 0)
			g_ptr_array_add(explained, data->variants->pdata[i]);
	if (explained->len == 0)
		return;

	unsigned shown = MIN(explained->len, VARIANTS_SHOWN_MAX);
	json_open(out, "why", '{');
	json_put_number(out, "variantCount", explained->len);
	json_put_bool(out, "byRequest",
		      ((const VariantData *)explained->pdata[0])->explained_by_request);
	json_open(out, "paragraphs", '[');
	for (unsigned i = 0; i < shown; i++) {
		const VariantData *variant = explained->pdata[i];

		if (why_is_compared(variant))
			put_paragraph(out, text,
				      why_difference(variant, WHY_CAUSES_SHOWN_MAX, text), true);
		put_paragraph(out, text, why_variant(variant, text), false);
	}
	json_close(out, ']');
	json_open(out, "states", '[');
	for (unsigned i = 0; i < shown; i++)
		put_states(out, explained->pdata[i]);
	json_close(out, ']');
	why_method(data, text);
	json_put_cut(out, "method", text->str, TEXT_CHARS_MAX);
	json_close(out, '}');
}
