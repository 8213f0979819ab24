/* The parameters that --parameter-list and --parameter-scan give. */
#pragma once
#include "cli/bench-options.h"

typedef struct {
	/* Borrowed. @source is the option, with its dashes. */
	const char *name, *source;
	/* Of strings. */
	GPtrArray *values;
	/* The same as one value of [params], as in 1..8; or NULL. */
	char *range;
} BenchParam;

/* Of BenchParam, in order. NULL on error. */
GPtrArray *bench_params_read(const BenchOptions *options, GError **error);
