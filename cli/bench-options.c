#include "cli/bench-options.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "runner/spec/keys.h"
#include "runner/spec/values.h"
#include "util/error.h"
#include "util/text.h"

/* What getopt_long() returns for the first row. Letters are below it. */
#define FIRST_ROW 256

typedef struct {
	const char *name;
	char letter;
	/* A word for each value that it takes, or NULL. */
	const char *values;
	const char *help;
	/* As in BenchOption. An option without values sets the key to @fixed. */
	const char *key, *fixed;
	/* For --help: what is printed before it. */
	const char *heading;
} OptionRow;

/* clang-format off */
static const OptionRow option_rows[] = {
	{ "runs", 'r', "N", "Measure each command exactly N times",
	  .key = "iterations", .heading = "How often" },
	{ "min-runs", 'm', "N", "At least N times (10)", .key = "min-iterations" },
	{ "max-runs", 'M', "N", "At most N times", .key = "max-iterations" },
	{ "warmup", 'w', "N", "Run each command N times first, unmeasured", .key = "warmup" },
	{ "budget", 0, "TIME", "How long to go on measuring (3s a command)", .key = "budget" },

	{ "command-name", 'n', "NAME", "Show the next command under this name",
	  .heading = "What to compare" },
	{ "reference", 0, "CMD", "One more command, which comes first", .key = NULL },
	{ "reference-name", 0, "NAME", "Show that one under this name", .key = NULL },
	{ "parameter-list", 'L', "VAR VALUES", "Put each of a,b,c in place of {VAR}", .key = NULL },
	{ "parameter-scan", 'P', "VAR MIN MAX", "Put each number in place of {VAR}", .key = NULL },
	{ "parameter-step-size", 'D', "STEP", "The step of that scan (1)", .key = NULL },
	{ "rev", 0, "REV", "Measure this git revision; may be repeated", .key = "revision" },
	{ "format", 0, "FORMAT", "Read a harness's results from the output", .key = "format" },
	{ "duet", 0, NULL, "Run them at once, so that noise hits all alike",
	  .key = "order", .fixed = "duet" },
	{ "same-output", 0, NULL, "Fail if they print different output",
	  .key = "same-output", .fixed = "yes" },
	{ "gate", 0, "METRIC=LIMIT", "Exit 1 past this limit, and 3 if undecided", .key = NULL },
	{ "why", 0, NULL, "Also say where the time, or the difference, went", .key = NULL },

	{ "build", 0, "CMD", "Once, before anything is measured",
	  .key = "build", .heading = "Hooks" },
	{ "setup", 's', "CMD", "Before a command's first run", .key = "setup" },
	{ "prepare", 'p', "CMD", "Before each run; once, or once for each command", .key = NULL },
	{ "conclude", 'C', "CMD", "After each run; once, or once for each command", .key = NULL },
	{ "cleanup", 'c', "CMD", "After a command's last run", .key = "cleanup" },

	{ "shell", 'S', "SHELL", "A shell, none, or default: /bin/sh if needed",
	  .heading = "How commands run" },
	{ "no-shell", 'N', NULL, "The same as --shell=none", .key = "shell", .fixed = "no" },
	{ "ignore-failure", 'i', NULL, "Accept any exit status, or with =1,2 those", .key = NULL },
	{ "input", 0, "FILE", "Standard input (null)", .key = NULL },
	{ "output", 0, "WHERE", "Standard output: pipe, null, inherit or ./FILE", .key = NULL },
	{ "show-output", 0, NULL, "The same as --output=inherit", .key = NULL },
	{ "cpus", 0, "LIST", "Pin to these CPUs, or all (all but the first core)", .key = "cpus" },
	{ "events", 0, "LIST", "Count these perf events", .key = "events" },
	{ "set", 0, "KEY=VALUE", "Set any key, also as SECTION.KEY=VALUE", .key = NULL },

	{ "style", 0, "STYLE", "auto, basic, full, nocolor, color or none", .heading = "Results" },
	{ "sort", 0, "ORDER", "auto, command or mean-time", .key = NULL },
	{ "time-unit", 'u', "UNIT", "microsecond, millisecond or second", .key = NULL },
	{ "export-json", 0, "FILE", "Write results and samples as JSON; - is stdout", .key = NULL },
	{ "export-csv", 0, "FILE", "Write the results as CSV", .key = NULL },
	{ "export-markdown", 0, "FILE", "Write them as a Markdown table", .key = NULL },
	{ "export-asciidoc", 0, "FILE", "Write them as an AsciiDoc table", .key = NULL },
	{ "export-orgmode", 0, "FILE", "Write them as an Org table", .key = NULL },
	{ "store", 0, "DIR", "Where runs are kept (~/.local/state/perfmnt)", .key = NULL },
	{ "out-dir", 'o', "DIR", "Write the run there instead", .key = NULL },
	{ "print-spec", 0, NULL, "Print the spec, and run nothing", .key = NULL },

	{ "help", 'h', NULL, NULL, .key = NULL },
	{ "version", 'V', NULL, NULL, .key = NULL },
};
/* clang-format on */

static bool has_row(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(option_rows); i++)
		if (g_str_equal(option_rows[i].name, name))
			return true;
	return false;
}

/* Of OptionRow: the table, and then every other key of [run]. */
static GArray *list_rows(void)
{
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(OptionRow));

	g_array_append_vals(rows, option_rows, G_N_ELEMENTS(option_rows));
	for (const Key *key = spec_keys; key->name; key++) {
		OptionRow row = { .name = key->name, .key = key->name, .fixed = "yes" };

		row.values = key->type == &boolean_value ? NULL : "VALUE";
		if (key->section == SECTION_RUN && !(key->flags & KEY_PREFIX) &&
		    !has_row(key->name) && !g_str_equal(key->name, "command"))
			g_array_append_val(rows, row);
	}
	return rows;
}

static void print_help(const Command *command)
{
	printf("Usage: perfmnt %s %s\n\n%s\n"
	       "The first is the baseline. \"bench\" may be left out if the first argument is an\n"
	       "option, or holds a space or a \"/\".\n",
	       command->name, command->arguments, command->summary);
	for (const OptionRow *row = option_rows; row->help; row++) {
		if (row->heading)
			printf("\n%s:\n", row->heading);
		command_print_option(row->letter, row->name, row->values, row->help);
	}
	puts("\nEvery other key of [run] is an option too, as in --timeout 5s. They are listed\n"
	     "by perfmnt check --keys.\n\n"
	     "Examples:\n"
	     "  perfmnt 'gzip -1 -c f' 'gzip -9 -c f'\n"
	     "  perfmnt -w 3 -P threads 1 4 --cpus all 'xz -T{threads} -c f'\n"
	     "  perfmnt --gate wall_seconds=5% ./old ./new");
}

static unsigned count_values(const OptionRow *row)
{
	unsigned count = row->values != NULL;

	for (const char *c = row->values; c && *c; c++)
		count += *c == ' ';
	return count;
}

/* The tables of getopt_long(). The caller owns the result. */
static struct option *describe_rows(const GArray *rows, GString *letters)
{
	struct option *longs = g_new0(struct option, rows->len + 1);

	/* Operands come in order, and getopt_long() prints nothing. */
	g_string_assign(letters, "-:");
	for (unsigned i = 0; i < rows->len; i++) {
		const OptionRow *row = &g_array_index(rows, OptionRow, i);
		int argument = row->letter == 'i' ? optional_argument
			       : row->values	  ? required_argument
						  : no_argument;

		longs[i] = (struct option){ row->name, argument, NULL, FIRST_ROW + (int)i };
		if (row->letter)
			g_string_append_printf(letters, "%c%s", row->letter,
					       row->values ? ":" : "");
	}
	return longs;
}

/* @code is a letter, or counts from FIRST_ROW. NULL if it is no row's. */
static const OptionRow *find_row(const GArray *rows, int code)
{
	for (unsigned i = 0; code && i < rows->len; i++)
		if (code == FIRST_ROW + (int)i || code == g_array_index(rows, OptionRow, i).letter)
			return &g_array_index(rows, OptionRow, i);
	return NULL;
}

static bool fail_misused(const OptionRow *row, GError **error)
{
	return fail(error, EINVAL, "--%s takes %s", row->name,
		    row->values ? row->values : "no value");
}

static bool fail_unknown(const GArray *rows, const char *argument, GError **error)
{
	if (optopt)
		return fail(error, EINVAL, "unknown option -%c; see perfmnt bench --help", optopt);

	g_autofree char *name = g_strndup(argument + 2, strcspn(argument + 2, "="));
	g_autofree const char **names = g_new0(const char *, rows->len + 1);

	for (unsigned i = 0; i < rows->len; i++)
		names[i] = g_array_index(rows, OptionRow, i).name;

	const char *nearest = text_nearest(name, names);
	if (nearest)
		return fail(error, EINVAL, "unknown option --%s; did you mean --%s?", name,
			    nearest);
	return fail(error, EINVAL, "unknown option --%s; see perfmnt bench --help", name);
}

/* getopt_long() has just found @row, and knows only of its first value. */
static bool take_option(BenchOptions *options, const OptionRow *row, bool by_letter, int argc,
			char **argv, GError **error)
{
	BenchOption option = { row->name, row->key, { optarg ? optarg : row->fixed } };

	/* As in -r=5. */
	if (by_letter && optarg && optarg != argv[optind - 1] && *optarg == '=')
		option.values[0]++;
	for (unsigned i = 1; i < count_values(row); i++) {
		if (optind == argc)
			return fail_misused(row, error);
		option.values[i] = argv[optind++];
	}
	g_array_append_val(options->given, option);
	return true;
}

bool bench_options_parse(BenchOptions *options, const Command *command, int argc, char **argv,
			 GError **error)
{
	g_autoptr(GArray) rows = list_rows();
	g_autoptr(GString) letters = g_string_new(NULL);
	g_autofree struct option *longs = describe_rows(rows, letters);

	*options =
		(BenchOptions){ g_array_new(FALSE, FALSE, sizeof(BenchOption)), g_ptr_array_new() };
	/* For getopt_long(), a letter that can stand in a group such as -iN takes no value. */
	for (int i = 1; i < argc && !g_str_equal(argv[i], "--"); i++)
		if (g_str_has_prefix(argv[i], "-i=")) {
			g_autofree char *text = g_strconcat("--ignore-failure", argv[i] + 2, NULL);

			argv[i] = (char *)g_intern_string(text);
		}
	optind = 0;
	for (int code; (code = getopt_long(argc, argv, letters->str, longs, NULL)) != -1;) {
		const OptionRow *row = find_row(rows, code), *misused = find_row(rows, optopt);

		if (code == 1)
			g_ptr_array_add(options->commands, optarg);
		else if (!row)
			return misused ? fail_misused(misused, error)
				       : fail_unknown(rows, argv[optind - 1], error);
		else if (!take_option(options, row, code < FIRST_ROW, argc, argv, error))
			return false;
	}
	while (optind < argc)
		g_ptr_array_add(options->commands, argv[optind++]);

	if (bench_option(options, "help"))
		print_help(command);
	else if (bench_option(options, "version"))
		puts("perfmnt " PERFMNT_VERSION);
	else
		return options->commands->len > 0 ||
		       fail(error, EINVAL,
			    "there is no command; write one like: perfmnt bench 'sleep 0.1'");
	exit(STATUS_OK);
}

void bench_options_clear(BenchOptions *options)
{
	g_clear_pointer(&options->given, g_array_unref);
	g_clear_pointer(&options->commands, g_ptr_array_unref);
}

const BenchOption *bench_option(const BenchOptions *options, const char *name)
{
	for (unsigned i = options->given->len; i-- > 0;)
		if (g_str_equal(g_array_index(options->given, BenchOption, i).name, name))
			return &g_array_index(options->given, BenchOption, i);
	return NULL;
}

const char *bench_value(const BenchOptions *options, const char *name)
{
	const BenchOption *option = bench_option(options, name);

	return option ? option->values[0] : NULL;
}

const char **bench_values(const BenchOptions *options, const char *name)
{
	const char **values = g_new0(const char *, options->given->len + 1), **next = values;

	for (unsigned i = 0; i < options->given->len; i++)
		if (g_str_equal(g_array_index(options->given, BenchOption, i).name, name))
			*next++ = g_array_index(options->given, BenchOption, i).values[0];
	return values;
}
