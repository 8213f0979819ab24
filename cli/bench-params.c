#include "cli/bench-params.h"

#include <math.h>
#include <string.h>

#include "results/model/metric.h"
#include "runner/spec/key.h"
#include "runner/spec/params.h"
#include "util/error.h"

/* Up to here a double holds every whole number. */
#define DIGITS_MAX 15

static void param_free(void *data)
{
	BenchParam *param = data;

	g_ptr_array_unref(param->values);
	g_free(param->range);
	g_free(param);
}

/* A backslash before a comma, or before another backslash, makes that plain. */
static void split_list(const char *list, GPtrArray *values)
{
	g_autoptr(GString) value = g_string_new(NULL);

	for (const char *c = list; *c; c++) {
		if (*c == ',') {
			g_ptr_array_add(values, g_strdup(value->str));
			g_string_truncate(value, 0);
			continue;
		}
		c += *c == '\\' && (c[1] == ',' || c[1] == '\\');
		g_string_append_c(value, *c);
	}
	g_ptr_array_add(values, g_strdup(value->str));
}

static int count_places(const char *number)
{
	const char *point = strchr(number, '.');

	return point ? (int)strlen(point + 1) : 0;
}

/* Counts in units of the last decimal place, so that 0.1 + 0.2 is 0.3. */
static bool scan_range(BenchParam *param, const char *min, const char *max, const char *step,
		       GError **error)
{
	const char *texts[] = { min, max, step ? step : "1" };
	int shown = MAX(count_places(min), count_places(texts[2]));
	int places = MAX(shown, count_places(max));
	double scale = pow(10, places), units[3];

	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
		units[i] = round(g_ascii_strtod(texts[i], NULL) * scale);
		if (!g_regex_match_simple("^[-+]?([0-9]+[.]?|[0-9]*[.][0-9]+)\\z", texts[i],
					  G_REGEX_RAW, 0) ||
		    !(fabs(units[i]) < pow(10, DIGITS_MAX)))
			return fail(error, EINVAL,
				    "%s: \"%.60s\" is not a number of up to %d digits",
				    i == 2 ? "--parameter-step-size" : param->source, texts[i],
				    DIGITS_MAX);
	}
	if (places && !step)
		return fail(error, EINVAL, "%s: with decimals, give a step too, as in -D 0.1",
			    param->source);
	if (units[2] <= 0)
		return fail(error, EINVAL, "--parameter-step-size: it must be above 0");
	if (units[0] > units[1])
		return fail(error, EINVAL, "%s: %s is above %s; give the least first",
			    param->source, min, max);

	/* One too many is enough for the caller to refuse. */
	int steps = (int)MIN((units[1] - units[0]) / units[2], VARIANTS_MAX);
	for (int i = 0; i <= steps; i++) {
		Label value = format_fixed((units[0] + i * units[2]) / scale,
					   i ? shown : count_places(min));

		g_ptr_array_add(param->values, g_strdup(value.text));
	}
	param->range = step ? NULL : g_strdup_printf("%.0f..%.0f", units[0], units[1]);
	return true;
}

static bool check_param(const GPtrArray *params, const BenchParam *param, GError **error)
{
	double combinations = 1;

	for (unsigned i = 0; i < params->len; i++) {
		const BenchParam *other = params->pdata[i];

		combinations *= other->values->len;
		if (other != param && g_str_equal(other->name, param->name))
			return fail(error, EINVAL, "\"%.60s\" is given twice; rename one",
				    param->name);
	}
	if (combinations > VARIANTS_MAX)
		return fail(error, EFBIG, "past the limit of 1,000 variants; split the run");
	return params_check_name(param->name, error);
}

GPtrArray *bench_params_read(const BenchOptions *options, GError **error)
{
	g_autoptr(GPtrArray) params = g_ptr_array_new_with_free_func(param_free);
	const char *step = bench_value(options, "parameter-step-size");

	if (step && !bench_option(options, "parameter-scan")) {
		fail(error, EINVAL, "--parameter-step-size needs --parameter-scan");
		return NULL;
	}
	for (unsigned i = 0; i < options->given->len; i++) {
		const BenchOption *option = &g_array_index(options->given, BenchOption, i);
		bool is_list = g_str_equal(option->name, "parameter-list");

		if (!is_list && !g_str_equal(option->name, "parameter-scan"))
			continue;

		BenchParam *param = g_new(BenchParam, 1);
		*param = (BenchParam){ option->values[0],
				       is_list ? "--parameter-list" : "--parameter-scan",
				       g_ptr_array_new_with_free_func(g_free), NULL };
		g_ptr_array_add(params, param);
		if (is_list)
			split_list(option->values[1], param->values);
		else if (!scan_range(param, option->values[1], option->values[2], step, error))
			return NULL;
		if (!check_param(params, param, error)) {
			g_prefix_error(error, "%s: ", param->source);
			return NULL;
		}
	}
	return g_steal_pointer(&params);
}
