/* perfmnt compare: the verdicts of stored runs, and a gate on them. */
#include <errno.h>
#include <math.h>

#include "cli/command.h"
#include "cli/lookup.h"
#include "results/model/pairing.h"
#include "results/render/compare-runs.h"
#include "util/error.h"
#include "util/units.h"

typedef struct {
	char *max_regression, *baseline, *compare_by, *store;
	char **metrics, **gates;
	gboolean markdown;
} CompareOptions;

static void options_clear(CompareOptions *options)
{
	g_free(options->max_regression);
	g_free(options->baseline);
	g_free(options->compare_by);
	g_free(options->store);
	g_strfreev(options->metrics);
	g_strfreev(options->gates);
}

static bool parse_limits(const CompareOptions *options, double *max_regression, GArray *limits,
			 GError **error)
{
	if (options->max_regression && options->gates)
		return fail(error, EINVAL,
			    "--gate and --max-regression are two kinds of gate; give one of them");
	if (options->max_regression &&
	    !units_parse_percent(options->max_regression, max_regression, error)) {
		g_prefix_error(error, "--max-regression: ");
		return false;
	}
	for (char **gate = options->gates; gate && *gate; gate++) {
		if (!limits_parse_assignment(limits, *gate, error)) {
			g_prefix_error(error, "--gate: ");
			return false;
		}
	}
	return true;
}

static bool pair_anew(const CompareOptions *options, const GPtrArray *runs, GError **error)
{
	RunData *run = runs->pdata[0];

	if (!options->baseline && !options->compare_by)
		return true;
	if (runs->len > 1)
		return fail(error, EINVAL,
			    "--baseline and --compare-by choose within one run; of two runs, the "
			    "first is the baseline");
	/* The run's own baseline is a value of its own `compare-by`. */
	if (options->baseline || g_strcmp0(options->compare_by, run->criteria.compare_by) != 0)
		run->criteria.baseline = g_intern_string(options->baseline);
	if (options->compare_by)
		run->criteria.compare_by = g_intern_string(options->compare_by);
	if (!pairing_apply(run, error))
		return false;
	for (unsigned i = 0; i < run->variants->len; i++) {
		const VariantData *variant = run->variants->pdata[i];

		if (variant->baseline && !variant_shares_shard(variant, variant->baseline))
			return fail(error, EINVAL,
				    "%s and %s ran in different shards, so they cannot be "
				    "compared; run them in one",
				    variant->name, variant->baseline->name);
	}
	return true;
}

static int compare_main(const Command *command, int argc, char **argv)
{
	__attribute__((cleanup(options_clear))) CompareOptions given = { 0 };
	/* As file names, the values keep their bytes in any locale. */
	const GOptionEntry options[] = {
		{ "gate", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given.gates,
		  "Exit 0 if within LIMIT (5%, <100ms), 1 if past it, else 3; repeats",
		  "METRIC=LIMIT" },
		{ "max-regression", 0, 0, G_OPTION_ARG_FILENAME, &given.max_regression,
		  "Exit 1 if a whole interval is more than PCT worse", "PCT" },
		{ "metric", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given.metrics,
		  "Compare M instead of the primary metric; repeats", "M" },
		{ "baseline", 0, 0, G_OPTION_ARG_FILENAME, &given.baseline,
		  "Hold the others against this variant, or this value", "NAME" },
		{ "compare-by", 0, 0, G_OPTION_ARG_FILENAME, &given.compare_by,
		  "Compare variants that differ only in this: variant, or a parameter", "AXIS" },
		{ "markdown", 0, 0, G_OPTION_ARG_NONE, &given.markdown,
		  "Write Markdown, for a pull request", NULL },
		STORE_OPTION(given.store),
		{ 0 },
	};
	static const int statuses[] = { [GATE_PASS] = STATUS_OK,
					[GATE_UNDECIDED] = STATUS_UNDECIDED,
					[GATE_FAIL] = STATUS_FAILED };
	g_autoptr(GArray) limits = g_array_new(FALSE, FALSE, sizeof(Limit));
	g_autoptr(GError) error = NULL;
	double max_regression = NAN;

	if (!command_parse(command, options, &argc, &argv, 1, INT_MAX))
		return STATUS_USAGE;
	if (!parse_limits(&given, &max_regression, limits, &error))
		return command_fail(STATUS_USAGE, "%s", error->message);

	g_autoptr(GPtrArray) runs = lookup_load_all(argv + 1, given.store, &error);
	if (runs && runs->len > 2)
		return command_fail(STATUS_USAGE,
				    "these are %u runs; give one or two, or all the shards of each",
				    runs->len);
	if (!runs || !pair_anew(&given, runs, &error))
		return command_fail(STATUS_USAGE, "%s", error->message);

	const RunData *run = runs->pdata[runs->len - 1];
	const CompareRequest request = {
		.run = run,
		.earlier = runs->len > 1 ? runs->pdata[0] : NULL,
		.metrics = (const char *const *)given.metrics,
		.limits = given.gates || given.max_regression || runs->len > 1
				  ? limits
				  : run->criteria.limits,
		.max_regression = max_regression,
		.markdown = given.markdown,
	};
	g_autoptr(GString) text = g_string_new(NULL);
	GateOutcome outcome;

	if (!compare_runs(&request, text, &outcome, &error))
		return command_fail(STATUS_USAGE, "%s", error->message);
	return command_print(text) == STATUS_OK ? statuses[outcome] : STATUS_FAILED;
}

const Command compare_command = {
	.name = "compare",
	.arguments = "RUN [RUN] [--gate METRIC=LIMIT] [--metric M] [OPTIONS]",
	.summary = "Compare one run's variants, or a second run with the first.",
	.main = compare_main,
};
