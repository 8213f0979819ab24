/* Input of any size, a line or a record at a time, in constant memory. Pipes work too. */
#pragma once
#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define READER_LINE_MAX 4096

/* Lets another thread watch any number of readers, and make them fail with ECANCELED. */
typedef struct {
	_Atomic uint64_t bytes;
	atomic_bool stop;
} ReaderProgress;

typedef struct reader Reader;

typedef struct {
	/* Without white space at either end, and followed by a NUL. The caller may change it. */
	char *text;
	size_t length;
	/* From 1. */
	uint64_t number;
	/* It is longer than READER_LINE_MAX, and @text is empty. */
	bool too_long;
	/* The input ended without a newline. */
	bool unfinished;
} Line;

/* Borrows @fd, and @progress, which may be NULL. */
Reader *reader_new(int fd, ReaderProgress *progress);
/* Copies @data. */
Reader *reader_new_for_data(const void *data, size_t size);
void reader_free(Reader *reader);

/* The next line that is not blank, valid until the next call. A leading BOM is dropped. */
bool reader_next_line(Reader *reader, Line *line);
/* The next @size bytes, valid until the next call. NULL, and nothing taken, if fewer are left. */
const char *reader_take(Reader *reader, size_t size);
/* What comes next, without taking it: all that is left, or some hundred kilobytes. */
const char *reader_peek(Reader *reader, size_t *size);
/* For a caller that parses whole lines itself: what has been read already, and taking of it. */
const char *reader_buffered(const Reader *reader, size_t *size);
void reader_skip(Reader *reader, size_t bytes, uint64_t lines);
/* How many lines, and how many bytes, have been taken. */
uint64_t reader_lines(const Reader *reader);
uint64_t reader_offset(const Reader *reader);

/* Fails if the input is compressed or UTF-16, and says how to convert it. Takes nothing. */
bool reader_check_plain(Reader *reader, GError **error);
/* Fails if the input seemed to end only because reading failed. */
bool reader_check_end(const Reader *reader, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reader, reader_free)
