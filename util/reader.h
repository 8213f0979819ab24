/*
 * Cuts bytes into lines, or records, in bounded memory. The bytes come from a descriptor, from
 * memory, or in pieces as they arrive.
 */
#pragma once
#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Until reader_set_line_max(). */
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
	/* Of @text, which may hold NULs; and of the white space that came before it. */
	size_t length, indent;
	/* From 1. */
	uint64_t number;
	/* It is past the limit, and @text is empty. This is reported without waiting for its end.
	 */
	bool too_long;
	/* The input ended without a newline. */
	bool unfinished;
} Line;

/* Borrows @fd, and @progress, which may be NULL. */
Reader *reader_new(int fd, ReaderProgress *progress);
/* Copies @data. */
Reader *reader_new_for_data(const void *data, size_t size);
/* For reader_feed(). */
Reader *reader_new_fed(size_t line_max);
void reader_free(Reader *reader);
void reader_set_line_max(Reader *reader, size_t bytes);

/* Adds a piece, which may end anywhere. As on a terminal, a lone CR ends a line too. */
void reader_feed(Reader *reader, const char *bytes, size_t size);
/* No more will be fed, so a last line need not wait for its newline. */
void reader_finish(Reader *reader);

/*
 * The next line that is not blank, less a byte order mark at its start, valid until the next call.
 * False at the end, or until more is fed.
 */
bool reader_next_line(Reader *reader, Line *line);
/*
 * All the whole lines that are at hand, with their newlines and blanks, and no NUL after them.
 * Sets only @text, @length and @too_long, and counts no lines.
 */
bool reader_next_lines(Reader *reader, Line *lines);
/* The next @size bytes, valid until the next call. NULL, and nothing taken, if fewer are left. */
const char *reader_take(Reader *reader, size_t size);
/* What comes next, without taking it: all that is left, or some hundred kilobytes. */
const char *reader_peek(Reader *reader, size_t *size);
/* How many lines, and how many bytes, have been taken. */
uint64_t reader_lines(const Reader *reader);
uint64_t reader_offset(const Reader *reader);

/* Whether nothing has been taken, and a byte order mark of UTF-16 comes first. */
bool reader_is_utf16(Reader *reader);
/* Fails if the input is compressed or UTF-16, and says how to convert it. Takes nothing. */
bool reader_check_plain(Reader *reader, GError **error);
/* Fails if the input seemed to end only because reading failed. */
bool reader_check_end(const Reader *reader, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reader, reader_free)
