/* Whether a run is shown to be within a set of limits, or past one of them. */
#pragma once
#include "results/analysis/comparison.h"

/* From best to worst. */
typedef enum {
	GATE_PASS,
	GATE_UNDECIDED,
	GATE_FAIL,
} GateOutcome;

/* One limit, for one metric of one variant. */
typedef struct {
	const Limit *limit;
	const char *metric;
	/* NULL if the limit applies to nothing in this run. */
	const VariantData *variant;
	/* NULL for an absolute limit. */
	const VariantData *baseline;
	enum {
		CHECK_RATIO,
		CHECK_DIFFERENCE,
		CHECK_MEAN,
	} of;
	/* That figure and its interval. Each may be NaN. */
	double value, low, high;
	/* It cannot pass, as the iterations that did not fail may be only the lucky ones. */
	bool has_failures;
	/* Rises as the bad end of the interval nears the limit and passes it. */
	double badness;
	GateOutcome outcome;
} GateCheck;

typedef struct {
	/* Of GateCheck, in the order of their limits. */
	GArray *checks;
	/* The worst of theirs. */
	GateOutcome so_far;
	/* The same, but a run that is not done does not pass. */
	GateOutcome outcome;
	/* That run, or NULL. */
	const RunData *unfinished;
} Gate;

/* Borrows its arguments. @limits is of Limit, and @earlier is as for comparison_method(). */
Gate *gate_judge(const RunData *data, const RunData *earlier, const GArray *limits);
/* By the limits of its own spec. NULL if it has none. */
Gate *gate_of_run(const RunData *data);
/* Accepts NULL. */
void gate_free(Gate *gate);
const char *gate_outcome_name(GateOutcome outcome);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Gate, gate_free)
