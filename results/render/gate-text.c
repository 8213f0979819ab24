#include "results/render/gate-text.h"

#include <math.h>

#include "util/text.h"

/* Of the checks that gave a limit its outcome. */
#define NAMED_MAX 3

/* Enough digits after the point to tell each end of the interval from the limit. */
static int places_of_percent(const GateCheck *check)
{
	double limit = check->limit->value;
	double gap = fmin(fabs(fabs(check->low - 1) - limit), fabs(fabs(check->high - 1) - limit));

	return gap > 1e-12 ? CLAMP((int)ceil(-log10(gap * 100)), 1, 4) : 1;
}

static Label format_figure(const GateCheck *check, double value)
{
	bool is_ratio = check->of == CHECK_RATIO;
	double shown = is_ratio ? (value - 1) * 100 : value;
	Label digits = is_ratio ? format_fixed(shown, places_of_percent(check))
				: metric_format(check->metric, shown);
	Label label;

	g_snprintf(label.text, sizeof(label.text), "%s%s%s",
		   check->of != CHECK_MEAN && shown > 0 ? "+" : "", digits.text,
		   is_ratio ? "%" : "");
	return label;
}

static void describe_check(const GateCheck *check, GString *out)
{
	const VariantData *variant = check->variant, *baseline = check->baseline;

	if (!variant) {
		g_string_append(out, "nothing in the run can be held against it");
		return;
	}
	if (check->metric != check->limit->metric)
		g_string_append_printf(out, "%s of ", check->metric);
	g_string_append(out, baseline || variant->run->variants->len > 1 ? variant_title(variant)
									 : "the mean");
	if (isnan(check->value))
		g_string_append(out, baseline ? " has no figure" : " was not measured");
	else
		g_string_append_printf(out, " is %s", format_figure(check, check->value).text);
	if (baseline)
		g_string_append_printf(out, " against %s",
				       baseline->run == variant->run ? variant_title(baseline)
								     : baseline->run->label);
	if (isfinite(check->low) && isfinite(check->high))
		g_string_append_printf(out, " (%s to %s)", format_figure(check, check->low).text,
				       format_figure(check, check->high).text);
	else if (!isnan(check->value))
		g_string_append(out, ", from too few iterations for an interval");
	if (check->has_failures)
		g_string_append_printf(out, ", but %u of its iterations failed", variant->failures);
}

static int worst_first(const void *left, const void *right)
{
	const GateCheck *a = left, *b = right;

	if (a->outcome != b->outcome)
		return (int)b->outcome - (int)a->outcome;
	return (a->badness < b->badness) - (a->badness > b->badness);
}

/* Describes the limit of the check at *@next, and moves past all the checks of that limit. */
static GateOutcome describe_limit(const Gate *gate, unsigned *next, GString *out)
{
	const GateCheck *all = &g_array_index(gate->checks, GateCheck, 0);
	const Limit *limit = all[*next].limit;
	g_autoptr(GArray) sorted = g_array_new(FALSE, FALSE, sizeof(GateCheck));
	unsigned alike = 0;

	while (*next < gate->checks->len && all[*next].limit == limit)
		g_array_append_vals(sorted, &all[(*next)++], 1);
	g_array_sort(sorted, worst_first);

	const GateCheck *checks = &g_array_index(sorted, GateCheck, 0);
	while (alike < sorted->len && checks[alike].outcome == checks[0].outcome)
		alike++;

	unsigned named = checks[0].outcome == GATE_PASS ? 1 : MIN(alike, NAMED_MAX);
	g_string_printf(out, "%s (limit %s): ", limit->metric, limit->text);
	for (unsigned i = 0; i < named; i++)
		describe_check(&checks[i], g_string_append(out, i ? "; " : ""));
	if (named < alike)
		g_string_append_printf(out,
				       checks[0].outcome == GATE_PASS ? ", and %u more within it"
								      : "; and %u more",
				       alike - named);
	return checks[0].outcome;
}

void gate_render(const Gate *gate, GString *out)
{
	g_autoptr(GString) text = g_string_new(NULL);

	g_string_append_printf(out, "%s\n", gate_outcome_name(gate->outcome));
	for (unsigned next = 0; next < gate->checks->len;) {
		g_string_append_printf(out, "%s ",
				       gate_outcome_name(describe_limit(gate, &next, text)));
		text_append_sentence(out, text->str);
		g_string_append_c(out, '\n');
	}
}

void gate_sentences(const Gate *gate, bool briefly, GPtrArray *lines)
{
	static const char *const words[] = { "passed", "undecided", "failed" };
	g_autoptr(GString) text = g_string_new(NULL);
	const RunData *unfinished = gate->unfinished;

	for (unsigned next = 0; next < gate->checks->len;) {
		GateOutcome outcome = describe_limit(gate, &next, text);

		if (outcome == gate->outcome)
			g_ptr_array_add(lines,
					g_strdup_printf("gate %s: %s", words[outcome], text->str));
		else if (!briefly)
			g_ptr_array_add(lines,
					g_strdup_printf("%s: %s",
							outcome == GATE_PASS ? "within its limit"
									     : "undecided",
							text->str));
	}
	if (gate->outcome != gate->so_far)
		g_ptr_array_add(lines,
				g_strdup_printf("gate undecided: %s is not done",
						unfinished->label ? unfinished->label : "the run"));
}
