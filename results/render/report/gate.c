#include "results/analysis/gate.h"
#include "results/render/report/parts.h"

#define CHECKS_MAX 200

static int worst_first(const void *left, const void *right)
{
	const GateCheck *a = left, *b = right;

	if (a->outcome != b->outcome)
		return (int)b->outcome - (int)a->outcome;
	if (a->limit != b->limit)
		return a->limit < b->limit ? -1 : 1;
	return (a->badness < b->badness) - (a->badness > b->badness);
}

static void put_check(GString *out, const RunData *data, const GateCheck *check)
{
	static const char *const figures[] = {
		[CHECK_RATIO] = "ratio", [CHECK_DIFFERENCE] = "difference", [CHECK_MEAN] = "mean"
	};
	const char *metric = check->variant ? check->metric : check->limit->metric;

	json_open(out, NULL, '{');
	json_put_text(out, "outcome", gate_outcome_name(check->outcome));
	json_open(out, "metric", '{');
	report_put_metric(out, metric);
	json_close(out, '}');
	json_put_cut(out, "limit", check->limit->text, 40);
	report_put_variant(out, "variant", check->variant);
	json_put_text(out, "of", figures[check->of]);
	json_put_rounded(out, "value", check->value);
	json_put_rounded(out, "low", check->low);
	json_put_rounded(out, "high", check->high);
	if (check->of == CHECK_RATIO)
		json_put_rounded(out, "bound",
				 1 + (run_data_higher_is_better(data, metric) ? -1 : 1) *
						 check->limit->value);
	json_close(out, '}');
}

void report_put_gate(GString *out, const RunData *data)
{
	g_autoptr(Gate) gate = gate_of_run(data);

	if (!gate)
		return;
	json_open(out, "gate", '{');
	json_put_text(out, "outcome", gate_outcome_name(gate->outcome));
	json_put_number(out, "checkCount", gate->checks->len);
	g_array_sort(gate->checks, worst_first);
	json_open(out, "checks", '[');
	for (unsigned i = 0; i < MIN(gate->checks->len, CHECKS_MAX); i++)
		put_check(out, data, &g_array_index(gate->checks, GateCheck, i));
	json_close(out, ']');
	json_close(out, '}');
}
