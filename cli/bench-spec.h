/* The spec that the options of `perfmnt bench` stand for. */
#pragma once
#include "cli/bench-options.h"
#include "runner/spec/draft.h"

/* The caller owns the result, whose values the parser has yet to check. NULL on error. */
Draft *bench_spec_write(const BenchOptions *options, GError **error);
