/* The keys `rate` and `hold` of a [load]. */
#pragma once
#include "runner/spec/key.h"
#include "runner/spec/settings.h"

extern const ValueType rates_value, hold_value;

/* Fills in the load's `repeat` and `measure-last`, which for a sweep follow from its rates. */
void load_derive_pulses(LoadSettings *load, bool is_last);
/* Whether it runs one pulse for each of several rates. */
bool load_is_sweep(const LoadSettings *load);
/* The load that gives max_rate_rps, or NULL. */
const LoadSettings *rates_find_search(const Settings *settings);
/* Fails if these keys do not go with the others. */
bool rates_check(const Settings *settings, GError **error);
