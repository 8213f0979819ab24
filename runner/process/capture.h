/* The number that a pattern of [metrics] captured, and whether to trust it. */
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef struct {
	double value;
	/*
	 * With a second group, what @value was converted to: "s" or "B", and any "/op" after it.
	 * Without one, the word that follows the number, which may be no unit at all.
	 */
	char unit[32];
	/* The pattern has a second group. */
	bool converted;
} Capture;

/* Of a @match in the @size bytes at @line. The error says what to change. */
bool capture_read(const GMatchInfo *match, const char *line, size_t size, Capture *capture,
		  GError **error);
