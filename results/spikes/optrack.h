/* WiredTiger's operation tracking logs, in their text and binary forms. */
#pragma once
#include "results/spikes/trace.h"
#include "util/reader.h"

#define OPTRACK_MAP_PREFIX "optrack-map."

typedef struct {
	Reader *reader;
	TraceMatcher *matcher;
	/* Records that end within this many bytes were there before, and are passed over. */
	uint64_t skip_bytes;
	/* Set from the log's first line or header, if it has one. */
	uint64_t unix_seconds;
} Optrack;

/* Damaged records become faults. It is an error if the text does not look like a trace at all. */
bool optrack_read_text(Optrack *log, GError **error);

/* Whether a binary log comes next. Takes nothing. */
bool optrack_is_binary(Reader *reader);
/* Where the function names of the binary log at @path are. NULL on error. */
char *optrack_map_path(const char *path, GError **error);
/* Gives times in nanoseconds. @map reads the file of names. */
bool optrack_read_binary(Optrack *log, Reader *map, GError **error);
