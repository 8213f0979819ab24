#include "results/readers/load-output.h"

#include <math.h>
#include <string.h>

/* No line of a report is longer. */
#define LINE_BYTES_MAX 512

/* A report's numbers as they were printed. */
typedef enum {
	/* The latencies come first, in the order of Latency. */
	RATE = LATENCY_COUNT,
	/* The requests that the rate counts. */
	COMPLETED,
	/* Of those: failed in any way, with a bad status, of another length, and too late. */
	FAILED,
	BAD_STATUS,
	BAD_LENGTH,
	LATE,
	/* Requests that got no answer, and that the rate leaves out. */
	CONNECT_ERRORS,
	READ_ERRORS,
	WRITE_ERRORS,
	FIELD_COUNT,
} Field;

typedef enum {
	/* It begins a report, and may end it too. */
	BEGINS = 1,
	/* The report counts from here on, even if more of it follows. */
	COMPLETES = 2,
	/* Its times are in milliseconds, and have no unit. */
	IN_MS = 4,
	/* It repeats the report before it, with later totals. */
	UPDATES = 8,
} RuleFlags;

typedef struct {
	LoadTool tool;
	const char *pattern;
	unsigned flags;
	/* One for each capture group. */
	int fields[5];
} Rule;

#define WRK_PERCENTILE(p) "^\\s*" p "(?:[.,]0+)?%\\s+(\\S+)\\s*$"
#define AB_PERCENTILE(p) "^\\s*" p "%\\s+(\\d+)"

static const Rule rules[] = {
	{ LOAD_TOOL_WRK, "^\\s*Thread Stats\\s+Avg", BEGINS, { 0 } },
	{ LOAD_TOOL_WRK,
	  "^\\s*Latency\\s+(\\S+)\\s+\\S+\\s+(\\S+)\\s+\\S+%",
	  0,
	  { LATENCY_MEAN, LATENCY_MAX } },
	{ LOAD_TOOL_WRK, WRK_PERCENTILE("50"), 0, { LATENCY_P50 } },
	{ LOAD_TOOL_WRK, WRK_PERCENTILE("90"), 0, { LATENCY_P90 } },
	{ LOAD_TOOL_WRK, WRK_PERCENTILE("99"), 0, { LATENCY_P99 } },
	{ LOAD_TOOL_WRK, "^\\s*(\\d+) requests in ", 0, { COMPLETED } },
	{ LOAD_TOOL_WRK,
	  "^\\s*Socket errors: connect (\\d+), read (\\d+), write (\\d+), timeout (\\d+)",
	  0,
	  { CONNECT_ERRORS, READ_ERRORS, WRITE_ERRORS, LATE } },
	{ LOAD_TOOL_WRK, "^\\s*Non-2xx or 3xx responses: (\\d+)", 0, { BAD_STATUS } },
	{ LOAD_TOOL_WRK, "^\\s*Requests/sec:\\s*(\\S+)", COMPLETES, { RATE } },

	{ LOAD_TOOL_AB, "^Complete requests:\\s+(\\d+)", BEGINS, { COMPLETED } },
	{ LOAD_TOOL_AB, "^Failed requests:\\s+(\\d+)", 0, { FAILED } },
	{ LOAD_TOOL_AB, "^\\s+\\(Connect: .*Length: (\\d+)", 0, { BAD_LENGTH } },
	{ LOAD_TOOL_AB, "^Non-2xx responses:\\s+(\\d+)", 0, { BAD_STATUS } },
	{ LOAD_TOOL_AB, "^Requests per second:\\s+(\\S+)", 0, { RATE } },
	/* Without a single answer, ab prints no rate. */
	{ LOAD_TOOL_AB, "^Total transferred:", COMPLETES, { 0 } },
	{ LOAD_TOOL_AB,
	  "^Time per request:\\s+(\\S+) \\[ms\\] \\(mean\\)",
	  IN_MS,
	  { LATENCY_MEAN } },
	{ LOAD_TOOL_AB, AB_PERCENTILE("50"), IN_MS, { LATENCY_P50 } },
	{ LOAD_TOOL_AB, AB_PERCENTILE("90"), IN_MS, { LATENCY_P90 } },
	{ LOAD_TOOL_AB, AB_PERCENTILE("99"), IN_MS, { LATENCY_P99 } },
	{ LOAD_TOOL_AB, AB_PERCENTILE("100"), IN_MS, { LATENCY_MAX } },

	/* "summary =" is the total so far, and "summary +" one interval. The name may be any. */
	{ LOAD_TOOL_JMETER,
	  " = +(\\d+) in +\\S+ = *(\\S+?)(?:/s)? +Avg: *(\\d+) Min: *\\S+ Max: *(\\S+) Err: "
	  "*(\\d+)",
	  BEGINS | COMPLETES | IN_MS | UPDATES,
	  { COMPLETED, RATE, LATENCY_MEAN, LATENCY_MAX, FAILED } },
};

struct load_output {
	GRegex *patterns[G_N_ELEMENTS(rules)];
	LoadTool tool;
	bool complete;
	unsigned reports;
	double fields[FIELD_COUNT];
};

static void begin_report(LoadOutput *output, LoadTool tool)
{
	output->tool = tool;
	output->complete = false;
	for (int i = 0; i < FIELD_COUNT; i++)
		output->fields[i] = NAN;
}

LoadOutput *load_output_new(void)
{
	LoadOutput *output = g_new0(LoadOutput, 1);

	for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
		output->patterns[i] = g_regex_new(rules[i].pattern, G_REGEX_RAW, 0, NULL);
	begin_report(output, LOAD_TOOL_UNKNOWN);
	return output;
}

void load_output_free(LoadOutput *output)
{
	if (!output)
		return;
	for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
		g_regex_unref(output->patterns[i]);
	g_free(output);
}

/*
 * None of the tools groups digits, so a comma is a decimal one. The unit is applied as an
 * exponent, which gives the double nearest to what was printed: 0.95ms is 0.00095 exactly.
 */
static double parse_value(char *text, bool is_time, bool in_ms)
{
	static const struct {
		const char *name, *exponent;
		double factor;
	} units[] = { { "us", "e-6", 1 }, { "ms", "e-3", 1 }, { "s", "", 1 },
		      { "m", "", 60 },	  { "h", "", 3600 },  { "", "", 1 } };
	int length = (int)strspn(g_strdelimit(text, ",", '.'), "0123456789.");
	const char *unit = is_time && in_ms && !text[length] ? "ms" : text + length;

	if (length == 0 || is_time != (*unit != '\0'))
		return NAN;
	for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
		if (strcmp(unit, units[i].name) != 0)
			continue;

		g_autofree char *number =
			g_strdup_printf("%.*s%s", length, text, units[i].exponent);
		char *end;
		double value = g_ascii_strtod(number, &end) * units[i].factor;

		return *end || !isfinite(value) ? NAN : value;
	}
	return NAN;
}

static void apply_rule(LoadOutput *output, const Rule *rule, const GMatchInfo *match)
{
	bool repeats = (rule->flags & UPDATES) && output->tool == rule->tool;

	if (rule->flags & BEGINS)
		begin_report(output, rule->tool);
	for (int group = 1; group < g_match_info_get_match_count(match); group++) {
		g_autofree char *text = g_match_info_fetch(match, group);
		int field = rule->fields[group - 1];

		/* The first wins: wrk2 prints its uncorrected percentiles after the true ones. */
		if (isnan(output->fields[field]))
			output->fields[field] =
				parse_value(text, field < LATENCY_COUNT, rule->flags & IN_MS);
	}
	if ((rule->flags & COMPLETES) && !output->complete) {
		output->complete = true;
		output->reports += !repeats;
	}
}

static void take_line(LoadOutput *output, const char *line)
{
	for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
		g_autoptr(GMatchInfo) match = NULL;

		if (((rules[i].flags & BEGINS) || rules[i].tool == output->tool) &&
		    g_regex_match(output->patterns[i], line, 0, &match)) {
			apply_rule(output, &rules[i], match);
			return;
		}
	}
}

void load_output_feed(LoadOutput *output, const char *lines, size_t size)
{
	char line[LINE_BYTES_MAX + 1];

	for (size_t at = 0; at < size;) {
		const char *newline = memchr(lines + at, '\n', size - at);
		size_t length = newline ? (size_t)(newline - lines) - at : size - at;

		if (length <= LINE_BYTES_MAX) {
			memcpy(line, lines + at, length);
			line[length] = '\0';
			take_line(output, line);
		}
		at += length + 1;
	}
}

/* The tools leave out a count of errors that is 0. */
static double count_of(const LoadOutput *output, Field field)
{
	return isnan(output->fields[field]) ? 0 : output->fields[field];
}

/* Of the completed requests. */
static double count_failed(const LoadOutput *output)
{
	/*
	 * ab counts an answer of another length as failed, and one with a bad status apart from
	 * that. An error page is usually both, and is still one request.
	 */
	double failed = count_of(output, FAILED) + count_of(output, LATE) +
			fmax(count_of(output, BAD_STATUS) - count_of(output, BAD_LENGTH), 0);

	return fmin(failed, output->fields[COMPLETED]);
}

LoadReport load_output_report(const LoadOutput *output)
{
	const double *fields = output->fields;
	bool whole = output->complete && !isnan(fields[COMPLETED]);
	LoadReport report = { .throughput_rps = NAN, .requests = NAN, .errors = NAN };

	for (int i = 0; i < LATENCY_COUNT; i++)
		report.latency_seconds[i] = whole && fields[i] > 0 ? fields[i] : NAN;
	if (!whole)
		return report;

	double failed = count_failed(output);
	double unanswered = count_of(output, CONNECT_ERRORS) + count_of(output, READ_ERRORS) +
			    count_of(output, WRITE_ERRORS);

	report.tool = output->tool;
	report.reports = output->reports;
	report.requests = fields[COMPLETED] + unanswered;
	report.errors = failed + unanswered;
	report.bad_status = count_of(output, BAD_STATUS);
	report.bad_length = count_of(output, BAD_LENGTH);
	if (failed < fields[COMPLETED])
		report.throughput_rps = fields[RATE] * (1 - failed / fields[COMPLETED]);
	return report;
}

const char *latency_metric(Latency latency)
{
	static const char *const names[] = { "latency_mean_seconds", "latency_p50_seconds",
					     "latency_p90_seconds", "latency_p99_seconds",
					     "latency_max_seconds" };

	return names[latency];
}
