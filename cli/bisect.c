/*
 * Each step is an ordinary run of two revisions under a gate, which measures until it is decided.
 * The first shows that BAD is worse than GOOD, and the last that the commit found is worse than
 * its parent, so that one wrong step cannot blame a commit.
 */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "cli/command.h"
#include "cli/commit-range.h"
#include "cli/execute.h"
#include "cli/lookup.h"
#include "results/analysis/gate.h"
#include "results/model/metric.h"
#include "runner/checkouts.h"
#include "runner/spec/draft.h"
#include "util/error.h"
#include "util/text.h"

/* Each takes a whole budget, and more of them would tell no more. */
#define UNDECIDED_STEPS_MAX 2
#define SUSPECTS_SHOWN_MAX 20
#define DEFAULTS "the defaults of bisect"

typedef struct {
	const char *command;
	char *build, *budget, *store;
	char **gates, **settings;
	CommitRange range;
	/* Of Limit: what makes a commit bad. */
	GArray *limits;
	bool duet;
	/* Whether --gate or the first step has settled which metric to follow. */
	bool knows_metric;
} Bisection;

static void bisection_clear(Bisection *bisection)
{
	g_free(bisection->build);
	g_free(bisection->budget);
	g_free(bisection->store);
	g_strfreev(bisection->gates);
	g_strfreev(bisection->settings);
	commit_range_clear(&bisection->range);
	g_array_unref(bisection->limits);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Bisection, bisection_clear)

static void add_relative_limit(GArray *limits, const char *metric, double fraction)
{
	g_autofree char *text = g_strdup_printf("%s%%", format_fixed(fraction * 100, 3).text);

	limits_parse(limits, metric, text, NULL);
}

/* A spec has one line for all the limits of a metric. */
static void write_gate(Draft *draft, const GArray *limits)
{
	for (unsigned i = 0; i < limits->len; i++) {
		const char *metric = g_array_index(limits, Limit, i).metric;
		g_autoptr(GString) text = g_string_new(NULL);

		for (unsigned j = i; j < limits->len; j++)
			if (g_array_index(limits, Limit, j).metric == metric)
				g_string_append_printf(text, "%s%s", text->len ? ", " : "",
						       g_array_index(limits, Limit, j).text);
		if (!draft_has(draft, "gate", metric))
			draft_add(draft, "gate", metric, text->str, "--gate");
	}
}

/* Abbreviated, since it is also the variant's name. */
static void write_revision(Draft *draft, const CommitRange *range, const char *commit)
{
	g_autofree char *hash = commit_range_show(range, commit, "%h");

	draft_add(draft, "run", "revision", hash, DEFAULTS);
}

static Draft *write_spec(const Bisection *bisection, const char *baseline, const char *commit,
			 GError **error)
{
	g_autoptr(Draft) draft = draft_new();

	draft_add_plain(draft, "run", "name", "bisect-{n}", DEFAULTS);
	draft_add(draft, "run", "command", bisection->command, "the command");
	if (bisection->build)
		draft_add(draft, "run", "build", bisection->build, "--build");
	draft_add(draft, "run", "budget", bisection->budget ? bisection->budget : "30s",
		  "--budget");
	draft_add(draft, "run", "warmup", "1", DEFAULTS);
	draft_add(draft, "run", "keep-iterations", "2", DEFAULTS);
	if (bisection->duet)
		draft_add(draft, "run", "order", "duet", DEFAULTS);
	for (char **setting = bisection->settings; setting && *setting; setting++)
		if (!draft_set(draft, *setting, error))
			return NULL;
	if (draft_has(draft, "gate", NULL) || draft_has(draft, "run", "revision")) {
		fail(error, EINVAL,
		     "--set: bisect chooses the revisions, and takes limits as --gate");
		return NULL;
	}
	write_revision(draft, &bisection->range, baseline);
	write_revision(draft, &bisection->range, commit);
	write_gate(draft, bisection->limits);
	/* The limit would otherwise hold for own_seconds too, whose noise leaves steps undecided.
	 */
	if (bisection->duet && bisection->knows_metric && draft_has(draft, "gate", METRIC_CPU) &&
	    !draft_has(draft, "gate", METRIC_OWN))
		draft_add(draft, "gate", METRIC_OWN, "1000000%", DEFAULTS);
	return g_steal_pointer(&draft);
}

/* A duet is the sharper way to compare these. Its gate on the CPU time also catches added sleep. */
static bool suits_duet(const GArray *limits)
{
	static const char *const metrics[] = { METRIC_CPU, METRIC_USER, METRIC_OWN, NULL };

	for (unsigned i = 0; i < limits->len; i++) {
		const Limit *limit = &g_array_index(limits, Limit, i);

		if (limit->kind != LIMIT_RELATIVE || !g_strv_contains(metrics, limit->metric))
			return false;
	}
	return true;
}

/* Checks the spec before anything is built. Without --gate, any change past `precision` counts. */
static bool prepare(Bisection *bisection, GError **error)
{
	for (char **gate = bisection->gates; gate && *gate; gate++)
		if (!limits_parse_assignment(bisection->limits, *gate, error)) {
			g_prefix_error(error, "--gate %s: ", *gate);
			return false;
		}
	bisection->knows_metric = bisection->gates != NULL;
	bisection->duet = suits_duet(bisection->limits);

	g_autoptr(Draft) draft =
		write_spec(bisection, bisection->range.good->pdata[0], bisection->range.bad, error);
	g_autoptr(GString) text = draft ? draft_render(draft) : NULL;
	g_auto(SpecFile) file = { 0 };

	if (!text)
		return false;
	if (!spec_file_parse(&file, text->str, text->len, error)) {
		draft_explain(draft, *error);
		return false;
	}
	if (plan_variants(file.plan)->len != 2)
		return fail(error, EINVAL,
			    "--set: bisect measures one command, so give each parameter one value");

	const Settings *settings = plan_settings(file.plan);

	if (!bisection->gates)
		add_relative_limit(bisection->limits, settings->primary, settings->precision);
	return true;
}

/* What one run found. */
typedef struct {
	GateOutcome outcome;
	/* Whether the baseline is itself past an absolute limit. */
	bool baseline_fails;
	/* Of the check that decided it. The name is interned, and @ratio may be NaN. */
	const char *metric;
	double ratio;
	char figures[200];
} BisectStep;

static Label signed_percent(double ratio)
{
	Label label;

	g_snprintf(label.text, sizeof(label.text), "%s%s",
		   isnan(ratio) ? ""
		   : ratio < 1	? "-"
				: "+",
		   format_percent(fabs(ratio - 1)).text);
	return label;
}

static void describe(BisectStep *step, const GateCheck *check, const char *run)
{
	double values[] = { check->value, check->low, check->high };
	Label labels[G_N_ELEMENTS(values)];

	for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
		labels[i] = check->of == CHECK_RATIO ? signed_percent(values[i])
						     : metric_format(check->metric, values[i]);
	step->metric = g_intern_string(check->metric);
	step->ratio = check->of == CHECK_RATIO ? check->value : NAN;
	g_snprintf(step->figures, sizeof(step->figures), "%s %s (%s to %s) in %s", check->metric,
		   labels[0].text, labels[1].text, labels[2].text, run);
}

/* Sets @error if the run did not end as `done`. */
static void measure(const Bisection *bisection, const char *baseline, const char *commit,
		    BisectStep *step, GError **error)
{
	g_autoptr(Draft) draft = write_spec(bisection, baseline, commit, error);
	g_autoptr(GString) text = draft ? draft_render(draft) : NULL;
	g_autofree char *path = text ? execute_text(text->str, bisection->store, error) : NULL;
	g_autoptr(RunData) data = path ? lookup_load(path, error) : NULL;

	if (!data)
		return;

	g_autoptr(Gate) gate = gate_of_run(data);

	*step = (BisectStep){ .outcome = gate->outcome };
	describe(step, &g_array_index(gate->checks, GateCheck, 0), run_data_name(data));
	for (unsigned i = gate->checks->len; i-- > 0;) {
		const GateCheck *check = &g_array_index(gate->checks, GateCheck, i);

		step->baseline_fails |=
			check->outcome == GATE_FAIL && check->variant == data->variants->pdata[0];
		if (check->outcome == gate->outcome && check->variant == data->variants->pdata[1])
			describe(step, check, run_data_name(data));
	}
}

static G_GNUC_PRINTF(1, 2) void say(const char *format, ...)
{
	g_autoptr(GString) line = g_string_new(NULL);
	va_list args;

	va_start(args, format);
	g_autofree char *text = g_strdup_vprintf(format, args);
	va_end(args);
	text_append_sentence(line, text);
	command_print(g_string_append_c(line, '\n'));
}

static void say_step(const char *commit, const BisectStep *step)
{
	static const char *const words[] = {
		[GATE_PASS] = "good", [GATE_UNDECIDED] = "undecided", [GATE_FAIL] = "bad"
	};

	say("%.12s %-9s %s", commit, words[step->outcome], step->figures);
}

static void say_commit(const CommitRange *range, const char *commit)
{
	g_autofree char *subject = commit_range_show(range, commit, "%s");

	say("  %.12s %s", commit, subject);
}

static int give_up(const CommitRange *range, const char *why, int status)
{
	unsigned count = g_strv_length(range->suspects);

	say("%s", why);
	for (unsigned i = 0; count <= SUSPECTS_SHOWN_MAX && i < count; i++)
		say_commit(range, range->suspects[i]);
	say("range left: %s..%s", range->start, range->bad);
	return status;
}

static int stop_for(const CommitRange *range, const GError *error)
{
	if (error->code == ECANCELED)
		return give_up(range, "cancelled", STATUS_FAILED);
	return command_fail(STATUS_FAILED, "%s", error->message);
}

/* Leaves one suspect, unless commits were skipped. */
static bool narrow(Bisection *bisection, GError **error)
{
	CommitRange *range = &bisection->range;
	unsigned undecided = 0;

	for (const char *next;
	     undecided < UNDECIDED_STEPS_MAX && (next = commit_range_next(range));) {
		g_autoptr(GError) failure = NULL;
		CommitMark mark = COMMIT_SKIPPED;
		BisectStep step = { 0 };

		measure(bisection, range->good->pdata[0], next, &step, &failure);
		if (!failure) {
			say_step(next, &step);
			undecided += step.outcome == GATE_UNDECIDED;
			if (step.outcome != GATE_UNDECIDED)
				mark = step.outcome == GATE_PASS ? COMMIT_GOOD : COMMIT_BAD;
		} else if (failure->code == ECANCELED) {
			return fail(error, ECANCELED, "%s", failure->message);
		} else {
			say("%.12s %-9s %s", next, "skipped", failure->message);
		}
		if (!commit_range_mark(range, next, mark, error))
			return false;
	}
	return true;
}

static void halve_relative_limits(Bisection *bisection)
{
	g_autoptr(GArray) whole = bisection->limits;

	bisection->limits = g_array_new(FALSE, FALSE, sizeof(Limit));
	for (unsigned i = 0; i < whole->len; i++) {
		const Limit *limit = &g_array_index(whole, Limit, i);

		if (limit->kind == LIMIT_RELATIVE)
			add_relative_limit(bisection->limits, limit->metric, limit->value / 2);
		else
			g_array_append_val(bisection->limits, *limit);
	}
}

/* @last is the BAD that was given. */
static int confirm(Bisection *bisection, const char *last)
{
	const CommitRange *range = &bisection->range;
	g_autofree char *parents = commit_range_show(range, range->bad, "%P");
	const char *parent = g_strdelimit(parents, " ", '\0');
	g_autoptr(GError) error = NULL;
	BisectStep step = { 0 };

	halve_relative_limits(bisection);
	/* On a side branch the parent has not been tried, and may not build. */
	measure(bisection, parent, range->bad, &step, &error);
	if (error && error->code != ECANCELED && !g_str_equal(parent, range->start)) {
		g_clear_error(&error);
		parent = range->start;
		measure(bisection, parent, range->bad, &step, &error);
	}
	if (error)
		return stop_for(range, error);
	say("%.12s against %.12s: %s", range->bad, parent, step.figures);
	say_commit(range, range->bad);
	if (step.outcome == GATE_FAIL) {
		say("first bad commit: %s", range->bad);
		return STATUS_OK;
	}
	say("the steps led to this commit, but %s",
	    step.outcome == GATE_PASS
		    ? "it is hardly worse than the one before: the change may have come little by "
		      "little"
		    : "it was not shown to be worse than the one before; raise --budget");
	say("range left: %s..%s", (const char *)range->good->pdata[0], last);
	return STATUS_UNDECIDED;
}

static int bisect(Bisection *bisection)
{
	const CommitRange *range = &bisection->range;
	g_autofree char *last = g_strdup(range->bad);
	g_autoptr(GError) error = NULL;
	BisectStep step = { 0 };

	say("%u commits to search, each held against %.12s", g_strv_length(range->suspects),
	    (const char *)range->good->pdata[0]);
	measure(bisection, range->good->pdata[0], last, &step, &error);
	if (error)
		return stop_for(range, error);
	say_step(last, &step);
	if (step.outcome != GATE_FAIL)
		return give_up(range,
			       step.outcome == GATE_PASS
				       ? "the last commit is within the limit, so there is nothing "
					 "to find; lower it, or choose another metric, with --gate"
				       : "the last commit was not shown to be worse than the "
					 "first; raise --budget",
			       STATUS_UNDECIDED);
	if (step.baseline_fails)
		return give_up(range, "the first commit is past the limit too; start earlier",
			       STATUS_UNDECIDED);

	bisection->knows_metric = true;
	/* Half way between the two is the limit that is quickest to decide for either. */
	if (!bisection->gates && !isnan(step.ratio))
		add_relative_limit(g_array_set_size(bisection->limits, 0), step.metric,
				   fabs(sqrt(step.ratio) - 1));
	narrow(bisection, &error);
	if (error)
		return stop_for(range, error);
	if (range->suspects[1])
		return give_up(range, "cannot tell which of these commits is the first bad one",
			       STATUS_UNDECIDED);
	return confirm(bisection, last);
}

static int bisect_main(const Command *command, int argc, char **argv)
{
	g_auto(Bisection) bisection = { .limits = g_array_new(FALSE, FALSE, sizeof(Limit)) };
	const GOptionEntry options[] = {
		{ "build", 0, 0, G_OPTION_ARG_FILENAME, &bisection.build,
		  "Builds each commit, in a checkout of its own", "CMD" },
		{ "gate", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &bisection.gates,
		  "A commit is bad if it is past this limit. Repeats", "METRIC=LIMIT" },
		{ "budget", 0, 0, G_OPTION_ARG_FILENAME, &bisection.budget,
		  "The longest that one step measures (30s)", "TIME" },
		{ "set", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &bisection.settings,
		  "Any key of the steps' spec. Repeats", "KEY=VALUE" },
		STORE_OPTION(bisection.store),
		{ 0 },
	};
	g_autoptr(GError) error = NULL;

	if (!command_parse(command, options, &argc, &argv, 3, 3))
		return STATUS_USAGE;
	bisection.command = argv[3];
	if (!commit_range_init(&bisection.range, argv[1], argv[2], &error) ||
	    !prepare(&bisection, &error))
		return command_fail(STATUS_USAGE, "%s", error->message);

	/* So that no commit is built twice. */
	checkouts_hold();

	int status = bisect(&bisection);

	checkouts_release();
	return status;
}

const Command bisect_command = {
	.name = "bisect",
	.arguments = "GOOD BAD [--build CMD] COMMAND",
	.summary = "Find the commit between two that made a command slower.",
	.main = bisect_main,
};
