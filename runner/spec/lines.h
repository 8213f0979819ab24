/* Turns bytes, however they are cut and whichever editor saved them, into a spec's lines. */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* @line is stripped, joined with its continuations, and neither blank nor a comment. */
typedef bool LineTaker(void *data, char *line, unsigned number, GError **error);

typedef struct {
	LineTaker *take;
	void *data;
	/* The line that is arriving, and the earlier ones that it continues. */
	GString *partial, *joined;
	/* Of the line that is arriving; and of the first joined one, or 0. */
	unsigned number, joined_number;
	size_t joined_indent;
	bool after_return;
} LineReader;

void line_reader_init(LineReader *reader, LineTaker *take, void *data);
void line_reader_clear(LineReader *reader);
/* Errors, the taker's too, start with "line N: ". */
bool line_reader_feed(LineReader *reader, const char *bytes, size_t size, GError **error);
bool line_reader_finish(LineReader *reader, GError **error);

/* Cuts off blanks, no-break spaces and byte order marks at both ends. Returns the new start. */
char *line_strip(char *text);
