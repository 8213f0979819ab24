/* The calls of one file, and the matching of entries with exits that finds them. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define TRACE_FUNCTIONS_MAX 10000
#define TRACE_DEPTH_MAX 100000
#define TRACE_UNFINISHED_MAX 16

/* Packed into 20 bytes, because these are nearly all of an analysis's memory. */
typedef struct __attribute__((packed, aligned(4))) {
	uint64_t start_ns, duration_ns;
	unsigned function : 14;
	/* How many calls were open when it started. */
	unsigned depth : 18;
} TracedCall;

/* A call that was still open when its file ended. It counts in no figure. */
typedef struct {
	/* Borrowed from the trace's names. */
	const char *function;
	uint64_t start_ns;
	unsigned depth;
} UnfinishedCall;

typedef struct {
	/* As the user would write the path. */
	char *label;
	/* In the order of their entries. */
	TracedCall *calls;
	size_t count;
	/* Of char *, indexed by TracedCall.function until an analysis numbers the functions anew.
	 */
	GPtrArray *names;
	/* The innermost ones, where the thread was stuck. */
	UnfinishedCall unfinished[TRACE_UNFINISHED_MAX];
	unsigned unfinished_count;
	uint64_t records, faults;
	/* A line for each of the first faults. */
	GString *errors;
} Trace;

typedef struct trace_matcher TraceMatcher;

Trace *trace_new(const char *label);
void trace_free(Trace *trace);

/* Fills in @trace, which it borrows. Only the first @errors_max faults are described. */
TraceMatcher *trace_match(Trace *trace, unsigned errors_max);
void trace_match_free(TraceMatcher *matcher);
/* The number of the function @name, which is added if it is new. -1 on error. */
int trace_function(TraceMatcher *matcher, const char *name, size_t length, GError **error);
/* @line is the record's number in a binary log. Fails only for lack of memory. */
bool trace_record(TraceMatcher *matcher, bool exits, unsigned function, uint64_t time,
		  uint64_t line, GError **error);
void trace_fault(TraceMatcher *matcher, uint64_t line, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Reports the calls that are still open. */
void trace_match_end(TraceMatcher *matcher);

/*
 * Writes the records of the complete calls as a text trace, after a first line with @unix_seconds
 * unless that is 0. Only before trace_finish().
 */
bool trace_write_clean(const Trace *trace, uint64_t unix_seconds, int dir_fd, const char *path,
		       GError **error);
/* Discards the incomplete calls, and turns the file's own time units into nanoseconds. */
bool trace_finish(Trace *trace, uint64_t units_per_second, GError **error);

static inline uint64_t call_end_ns(const TracedCall *call)
{
	return call->start_ns + call->duration_ns;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trace, trace_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TraceMatcher, trace_match_free)
