/* One output stream of a command: drained as it comes, shown to a reader, and its start kept. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "util/reader.h"

/* A longer line is kept like any other, but no reader sees it. */
#define OUTPUT_LINE_BYTES_MAX (1 << 20)

typedef struct output Output;

/*
 * Gets whole lines, without colour codes, and with no NUL after them. Each ends with LF alone,
 * except that a stream's last may have no end.
 */
typedef void OutputLines(void *data, const char *lines, size_t size);

/* Passes the whole lines of @lines to @reader. False if it skipped one that was too long. */
bool output_pass_lines(Reader *lines, OutputLines *reader, void *data);

typedef struct {
	uint64_t bytes;
	bool cut, skipped_long_line;
	/* The pipe was found full, so the command may have had to wait. */
	bool filled;
} OutputFacts;

/* Reads on the default GMainContext. @reader may be NULL. NULL on error. */
Output *output_new(uint64_t keep_bytes, OutputLines *reader, void *data, GError **error);
/* Accepts NULL. */
void output_free(Output *output);
/* The end for the command. Borrowed until output_drain(). */
int output_write_fd(const Output *output);
/*
 * Takes what a command that has ended left in the pipe. The reader is not called after this.
 * Whatever the command left running can go on writing until output_free().
 */
void output_drain(Output *output);
/* Whether no process can write to it any more. */
bool output_is_closed(const Output *output);

/* Writes what has been kept to a new file, which from then on grows with the stream. */
bool output_save(Output *output, int dir_fd, const char *path, GError **error);
/* Also writes the stream to the borrowed @fd. Past @limit_bytes, output_check() fails. */
void output_copy_to(Output *output, int fd, uint64_t limit_bytes);
/* False if either file could not be written in full. */
bool output_check(const Output *output, GError **error);
OutputFacts output_facts(const Output *output);
/* For a message: the first line and the last few, or NULL. The caller owns the result. */
char *output_last_words(const Output *output);
