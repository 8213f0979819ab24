/* What a metric's name says about it: its unit, and its place among the others. */
#pragma once
#include "results/model/run-data.h"
#include "util/units.h"

typedef enum {
	UNIT_COUNT,
	UNIT_SECONDS,
	UNIT_NANOSECONDS,
	UNIT_BYTES,
	UNIT_RATE,
} MetricUnit;

MetricUnit metric_unit(const char *metric);
/* For a person: "12.3 ms", "1.50 MiB", "18204/s". */
Label metric_format(const char *metric, double value);
/* A @fraction in percent, with two or three digits: "0.42%", "130%". NaN gives "NA". */
Label format_percent(double fraction);
/* The same for one that the user chose, with the digits that they gave: "5%", "0.25%". */
Label format_setting_percent(double fraction);
/* With @places digits after the point. */
Label format_fixed(double value, int places);

/*
 * The borrowed names of the metrics that @variant or @other has, in the order for showing them.
 * @primary is always there, and first. @other may be NULL.
 */
GPtrArray *metric_list(const char *primary, const VariantData *variant, const VariantData *other);
/* Which metric stands for a server's pulses. NULL if @variant has none. */
const char *metric_of_pulses(const char *primary, const VariantData *variant);
