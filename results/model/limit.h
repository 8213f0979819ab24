/* A limit of a gate, as a line of [gate] or --gate gives it. */
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef enum {
	/* How much worse than its baseline a variant may be, as a fraction. */
	LIMIT_RELATIVE,
	/* For a variant's mean, in the metric's unit. */
	LIMIT_BELOW,
	LIMIT_ABOVE,
} LimitKind;

typedef struct {
	/* Both are interned. In @metric a * stands for any text. @text is as it was written. */
	const char *metric, *text;
	LimitKind kind;
	double value;
} Limit;

/* Appends to an array of Limit those of @text, such as "5%" or "5%, < 100ms". */
bool limits_parse(GArray *limits, const char *metric, const char *text, GError **error);
/* The same for METRIC=TEXT. */
bool limits_parse_assignment(GArray *limits, const char *assignment, GError **error);
