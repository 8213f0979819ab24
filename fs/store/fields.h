/* Typed values of a `key value` text that a user may have forged. */
#pragma once
#include "results/tables/pairs.h"

/* Accepts NULL as an empty text. */
Pairs *fields_parse(const char *text);
/* NOT_MEASURED unless it is a whole number. */
uint64_t field_count(const Pairs *pairs, const char *key);
/* NaN unless it is a finite number. */
double field_number(const Pairs *pairs, const char *key);
/* As from g_get_real_time(). 0 unless it is a time of day. */
int64_t field_time(const Pairs *pairs, const char *key);
