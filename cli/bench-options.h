/* The command line of `perfmnt bench`: hyperfine's options, its own, and the keys of [run]. */
#pragma once
#include <glib.h>
#include <stdbool.h>

#include "cli/command.h"

/* One option as it was given. The values are borrowed from the arguments. */
typedef struct {
	/* Its long name, without the dashes. */
	const char *name;
	/* The key of [run] that it sets to its first value and does nothing else; or NULL. */
	const char *key;
	/* Those that it does not take, or was not given, are NULL. */
	const char *values[3];
} BenchOption;

typedef struct {
	/* Of BenchOption, in order. */
	GArray *given;
	GPtrArray *commands;
} BenchOptions;

/* Answers --help and --version. Clear @options either way. */
bool bench_options_parse(BenchOptions *options, const Command *command, int argc, char **argv,
			 GError **error);
void bench_options_clear(BenchOptions *options);

/* The last option with that @name, or NULL. */
const BenchOption *bench_option(const BenchOptions *options, const char *name);
/* Its first value, or NULL. */
const char *bench_value(const BenchOptions *options, const char *name);
/* The first value of each, and a NULL after the last. Release the array alone, with g_free(). */
const char **bench_values(const BenchOptions *options, const char *name);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BenchOptions, bench_options_clear)
