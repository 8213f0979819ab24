/* A spec's lines: without comments, and joined where they end in a backslash. */
#pragma once
#include <glib.h>
#include <stdbool.h>

#include "util/reader.h"

#define SPEC_LINE_BYTES_MAX (64 << 10)

/* @line is stripped, joined with its continuations, and neither blank nor a comment. */
typedef bool SpecLineTaker(void *data, char *line, unsigned number, GError **error);

typedef struct {
	SpecLineTaker *take;
	void *data;
	Reader *reader;
	/* The lines that ended in a backslash; and the first one's number, or 0, and indent. */
	GString *joined;
	unsigned joined_number;
	size_t joined_indent;
	/* Of the latest line that was not blank. */
	uint64_t latest_number;
} SpecLines;

void spec_lines_init(SpecLines *lines, SpecLineTaker *take, void *data);
void spec_lines_clear(SpecLines *lines);
/* Errors, the taker's too, start with "line N: ". */
bool spec_lines_feed(SpecLines *lines, const char *bytes, size_t size, GError **error);
bool spec_lines_finish(SpecLines *lines, GError **error);

/* Cuts off blanks, no-break spaces and byte order marks at both ends. Returns the new start. */
char *line_strip(char *text);
