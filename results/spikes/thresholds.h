/* How long a function's call may take, from a threshold file or from a spec. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
	/* Nanoseconds; or, with @stdev, sample deviations above the mean. */
	double value;
	bool stdev;
} Threshold;

typedef struct {
	/* The clock of text traces. */
	uint64_t units_per_second;
	/* From a function's name, or "*", to its Threshold. */
	GHashTable *by_function;
} Thresholds;

/* "200ms", "1.5 s" or "3 stdev"; a bare number is seconds. @threshold may be NULL, to validate. */
bool threshold_parse(const char *text, Threshold *threshold, GError **error);

/* With no threshold, and a clock that counts nanoseconds. */
Thresholds *thresholds_new(void);
void thresholds_free(Thresholds *thresholds);
/* Adds those of a threshold file's text. An error names the line. */
bool thresholds_parse(Thresholds *thresholds, const char *text, size_t size, GError **error);
bool thresholds_load(Thresholds *thresholds, const char *path, GError **error);
/* Adds or replaces one, given as "FUNCTION=VALUE". */
bool thresholds_assign(Thresholds *thresholds, const char *assignment, GError **error);
/* The function's own, else that of "*", else NULL. */
const Threshold *thresholds_find(const Thresholds *thresholds, const char *function);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Thresholds, thresholds_free)
