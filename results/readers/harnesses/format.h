/* What the reader of one harness supplies. Each is a file here, and a row in harness.c. */
#pragma once
#include <jansson.h>

#include "results/readers/harnesses/benchmarks.h"
#include "util/reader.h"

/* Each function passes over what is not its harness's, so that `auto` can try them all. */
typedef struct {
	const char *name;
	/* How to get output that can be read. */
	const char *advice;
	/* Text by which it reports a failure, whatever its exit status is. Ends with NULL. */
	const char *failure_marks[3];
	/* Output that has none of these is not read line by line. Ends with NULL. */
	const char *text_marks[3];
	/* An error is about the latest line of @reader. */
	bool (*read_text)(Reader *reader, Benchmarks *benchmarks, GError **error);
	/* If it writes JSON: a key, in quotes, that marks its documents, and their first byte. */
	const char *json_key;
	char json_start;
	bool (*read_json)(json_t *document, Benchmarks *benchmarks, GError **error);
} HarnessFormat;

extern const HarnessFormat criterion_format, go_format, google_benchmark_format, jmh_format,
	pytest_benchmark_format;

/* Cuts @text, in place, at each run of at least @gap blanks. A tab is gap enough. */
GPtrArray *format_split(char *text, size_t gap);
/* Whether @text is one or more digits. */
bool format_is_count(const char *text);
