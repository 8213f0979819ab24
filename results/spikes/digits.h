/* Whole numbers as programs and spreadsheets write them, with or without thousands separators. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * All of the text from @start to @end, up to INT64_MAX. Groups may be parted by commas, dots,
 * apostrophes, underscores or any kind of space. "1,5" and "1.234" look like fractions, and fail.
 */
bool digits_parse(const char *start, const char *end, uint64_t *value);
