/* The normal output of fio 3, for one job or one group. A request is a read, write or trim. */
#include <math.h>
#include <string.h>

#include "results/readers/load/tool.h"

/* In the order of the line "issued rwts". */
static const char *const directions[] = { "read", "write", "trim" };

/* Where LoadScan.kept has each direction's time and mean latency, and how many there are. */
enum {
	SECONDS = 0,
	MEANS = G_N_ELEMENTS(directions),
	DIRECTIONS = 2 * MEANS
};
G_STATIC_ASSERT(DIRECTIONS < G_N_ELEMENTS(((LoadScan *)NULL)->kept));

/* With --status-interval, the same job is reported again and again. */
static void take_job(LoadScan *scan, char **groups)
{
	bool again = scan->tool == &fio_tool && scan->complete;

	if (again && strncmp(scan->name, groups[1], sizeof(scan->name) - 1) != 0)
		load_scan_fail(scan, "which begins the report of a second job; give fio "
				     "--group_reporting, and each group its own [load]");
	scan->reports -= again;
	load_scan_begin(scan, &fio_tool);
	g_strlcpy(scan->name, groups[1], sizeof(scan->name));
}

static void take_direction(LoadScan *scan, char **groups)
{
	for (int i = 0; i < (int)G_N_ELEMENTS(directions); i++)
		if (g_str_equal(directions[i], groups[1]))
			scan->section = i;
	scan->kept[SECONDS + scan->section] = load_scan_parse(scan, LOAD_SECONDS, groups[2], NULL);
	scan->kept[DIRECTIONS]++;
}

/* A large value is printed like 1234.5k. */
static double parse_latency(LoadScan *scan, char *text, const char *unit)
{
	char *last = text + strlen(text) - 1;
	double factor = *last == 'k' ? 1e3 : *last == 'M' ? 1e6 : 1;

	if (factor > 1)
		*last = '\0';
	return factor * load_scan_parse(scan, LATENCY_MAX, text, unit);
}

static void take_latency(LoadScan *scan, char **groups)
{
	scan->figures[LATENCY_MAX] =
		fmax(scan->figures[LATENCY_MAX], parse_latency(scan, groups[2], groups[1]));
	scan->kept[MEANS + scan->section] = parse_latency(scan, groups[3], groups[1]);
}

/* Those of submission, of syncs and of single priorities have the same form, and are skipped. */
static void take_percentile_heading(LoadScan *scan, char **groups)
{
	bool wanted = g_str_equal(groups[1], "clat") || g_str_equal(groups[1], "lat");

	scan->unit = wanted ? g_intern_string(groups[2]) : NULL;
}

static void take_percentiles(LoadScan *scan, char **groups)
{
	static const char *const labels[LATENCY_COUNT] = {
		[LATENCY_P50] = "50.00th=[",
		[LATENCY_P90] = "90.00th=[",
		[LATENCY_P99] = "99.00th=[",
		[LATENCY_P999] = "99.90th=[",
	};

	for (int i = 0; i < LATENCY_COUNT && scan->unit; i++) {
		const char *at = labels[i] ? strstr(groups[0], labels[i]) : NULL;

		if (!at)
			continue;
		at += strlen(labels[i]);

		g_autofree char *text = g_strndup(at, strcspn(at, "]"));
		scan->figures[i] = load_scan_parse(scan, i, g_strstrip(text), scan->unit);
	}
}

/* fio's own formula gives the rate, with more digits than its "IOPS=56.9k" has. */
static void take_totals(LoadScan *scan, char **groups)
{
	double all = 0, rate = 0, mean = 0;

	for (unsigned i = 0; i < G_N_ELEMENTS(directions); i++)
		all += load_scan_parse(scan, LOAD_COUNTED, groups[1 + i], NULL);
	for (unsigned i = 0; i < G_N_ELEMENTS(directions); i++) {
		double issued = load_scan_parse(scan, LOAD_COUNTED, groups[1 + i], NULL);

		if (issued > 0 && scan->kept[SECONDS + i] > 0) {
			rate += issued / scan->kept[SECONDS + i];
			mean += issued / all *
				(scan->kept[MEANS + i] ? scan->kept[MEANS + i] : NAN);
		}
	}
	scan->figures[LOAD_COUNTED] = all;
	scan->figures[LOAD_RATE] = rate;
	scan->figures[LATENCY_MEAN] = mean;
	/* The percentiles of reads and of writes do not give those of both. */
	for (int i = LATENCY_P50; i <= LATENCY_P999 && scan->kept[DIRECTIONS] > 1; i++)
		scan->figures[i] = NAN;
}

/* Without continue_on_error there is no count of errors, and the first one ends the job. */
static void take_failed_job(LoadScan *scan, char **groups)
{
	take_job(scan, groups);
	scan->figures[LOAD_FAILED_OTHERWISE] = 1;
}

static void take_errors(LoadScan *scan, char **groups)
{
	scan->figures[LOAD_FAILED_OTHERWISE] =
		fmax(scan->figures[LOAD_FAILED_OTHERWISE],
		     load_scan_parse(scan, LOAD_COUNTED, groups[1], NULL));
}

static const LoadRule rules[] = {
	{ ": (groupid=", "jobs=\\d+\\): err= ?0: pid=(\\d+)", .flags = RULE_ALWAYS | RULE_WITHIN,
	  .take = take_job },
	{ ": (groupid=", "jobs=\\d+\\): err=.*: pid=(\\d+)", .flags = RULE_ALWAYS | RULE_WITHIN,
	  .take = take_failed_job },
	{ ": IOPS=", "^(read|write|trim) ?: IOPS=.*/(\\S+msec)\\)", .flags = RULE_WITHIN,
	  .take = take_direction },
	{ "lat (", "(\\w+)\\): min=.*max= *([^ ,]+), avg= *([^ ,]+),", .take = take_latency },
	{ " percentiles (", "^(.*) percentiles \\(([num]sec)\\):", .flags = RULE_WITHIN,
	  .take = take_percentile_heading },
	{ "|", ".*", .take = take_percentiles },
	{ "issued rwt", "s?: total=(\\d+),(\\d+),(\\d+)", .flags = RULE_COMPLETES,
	  .take = take_totals },
	{ "errors", ": total=([^,]*),", .take = take_errors },
	{ .label = NULL },
};

const LoadTool fio_tool = {
	.name = "fio",
	.rules = rules,
	.last_label = "issued rwts:",
	.failures = "by I/O errors",
	.latencies = LATENCIES_USUAL,
	.latency_advice = "fio has percentiles for reads and for writes apart, only those of any "
			  "--percentile_list, and none with --gtod_reduce; give each direction its "
			  "own [load], without those options",
};
