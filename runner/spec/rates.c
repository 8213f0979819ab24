#include "runner/spec/rates.h"

#include <string.h>

#include "runner/spec/range.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/quantity.h"

#define STEPS_MAX 1000

static bool is_rate(const char *text)
{
	double rate;

	return !text[strspn(text, "0123456789.")] && quantity_parse(text, &rate, NULL) &&
	       rate == g_ascii_strtod(text, NULL) && rate > 0;
}

static bool parse_rates(const Value *value, void *field, GError **error)
{
	g_auto(GStrv) rates = NULL;

	if (!range_expand(value->text, STEPS_MAX, &rates, error))
		return false;
	if (!rates)
		rates = g_strdupv((char *[]){ (char *)value->text, NULL });
	if (g_strv_length(rates) > STEPS_MAX)
		return fail(error, EFBIG,
			    "\"%.60s\" is past the limit of 1,000 steps; give it a `step`, as in "
			    "1000..9000 step 500",
			    value->text);
	for (char **rate = rates; *rate; rate++)
		if (!is_rate(*rate))
			return fail(error, EINVAL,
				    "\"%.60s\" is not a number of requests a second above 0; write "
				    "it like 500, 100..900 step 200 or 100..6400 times 2",
				    *rate);
	*(char ***)field = g_steal_pointer(&rates);
	return true;
}

static void clear_rates(void *field)
{
	g_clear_pointer((char ***)field, g_strfreev);
}

const ValueType rates_value = { .parse = parse_rates, .clear = clear_rates };

static bool parse_limit(const char *metric, const char *text, double *limit, GError **error)
{
	uint64_t whole = 0;
	bool parsed;

	switch (metric_unit(metric)) {
	case UNIT_SECONDS:
	case UNIT_NANOSECONDS:
		parsed = units_parse_duration(text, &whole, error);
		*limit = metric_unit(metric) == UNIT_SECONDS ? ns_to_seconds(whole) : (double)whole;
		return parsed;
	case UNIT_BYTES:
		parsed = units_parse_size(text, &whole, error);
		*limit = (double)whole;
		return parsed;
	default:
		return quantity_parse(text, limit, NULL) ||
		       fail(error, EINVAL,
			    "\"%.60s\" is not a number; only a metric whose name ends in _seconds "
			    "or _bytes takes a unit, as in latency_p99_seconds < 100ms",
			    text);
	}
}

static bool parse_hold(const Value *value, void *field, GError **error)
{
	HoldSetting *hold = field;
	const char *sign = strpbrk(value->text, "<>");

	if (!sign || sign == value->text || sign[1] == '=')
		return fail(error, EINVAL,
			    "\"%.60s\" is not a metric, < or >, and a limit; write it like "
			    "latency_p99_seconds < 100ms",
			    value->text);
	hold->metric = g_strstrip(g_strndup(value->text, sign - value->text));
	hold->is_floor = *sign == '>';
	return parse_limit(hold->metric, sign + 1 + strspn(sign + 1, " \t"), &hold->limit, error);
}

static void clear_hold(void *field)
{
	g_clear_pointer(&((HoldSetting *)field)->metric, g_free);
}

const ValueType hold_value = { .parse = parse_hold, .clear = clear_hold };

bool load_is_sweep(const LoadSettings *load)
{
	return load->rates && load->rates[1];
}

void load_derive_pulses(LoadSettings *load, bool is_last)
{
	load->pulses = load_is_sweep(load) ? g_strv_length(load->rates) : load->repeat;
	if (load->measure_last != SETTING_AUTO)
		return;
	load->measure_last = is_last || load->hold.metric;
	if (load_is_sweep(load))
		load->measure_last *= load->pulses;
}

static bool is_search(const LoadSettings *load)
{
	return load->measure_last > 0 && (load_is_sweep(load) || load->hold.metric);
}

const LoadSettings *rates_find_search(const Settings *settings)
{
	for (unsigned i = 0; i < settings->loads->len; i++)
		if (is_search(settings->loads->pdata[i]))
			return settings->loads->pdata[i];
	return NULL;
}

static unsigned count_measured(const Settings *settings)
{
	unsigned count = 0;

	for (unsigned i = 0; i < settings->loads->len; i++)
		count += ((const LoadSettings *)settings->loads->pdata[i])->measure_last > 0;
	return count;
}

/* To follow "[load NAME]". NULL if all is well. */
static const char *find_conflict(const Settings *settings, const LoadSettings *load)
{
	if (load->hold.metric && !load->rates)
		return "has a \"hold\" and no \"rate\"; add one, as in rate = 100..900 step 200";
	if (load->hold.metric && load->measure_last == 0)
		return "has a \"hold\" and is not measured; drop that or \"measure-last\"";
	if (load_is_sweep(load) && load->repeat > 1)
		return "runs one pulse for each rate; drop \"repeat\", and raise \"iterations\"";
	if (load_is_sweep(load) && !strstr(load->command, "{rate}"))
		return "would run the same command at every rate; put {rate} in it, and have no "
		       "parameter of that name";
	if (is_search(load) && load_is_sweep(load) && count_measured(settings) == 1 &&
	    g_str_has_prefix(settings->primary, "latency_"))
		return "has a latency for each rate, and so none for \"primary\"; drop that, or "
		       "give it "
		       "one rate";
	if (is_search(load) && load != rates_find_search(settings))
		return "is a second load that would give max_rate_rps; set \"measure-last = 0\" in "
		       "one of them, or make them variants";
	return NULL;
}

bool rates_check(const Settings *settings, GError **error)
{
	for (unsigned i = 0; i < settings->loads->len; i++) {
		const LoadSettings *load = settings->loads->pdata[i];
		const char *conflict = find_conflict(settings, load);

		if (conflict)
			return fail(error, EINVAL, "[load %s] %s", load->name, conflict);
	}
	return true;
}
