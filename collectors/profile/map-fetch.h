/* Getting one program's perf map, on a thread of its own: a runtime may be slow to answer. */
#pragma once
#include "collectors/profile/options.h"
#include "collectors/profile/perf-map.h"
#include "collectors/profile/program.h"

typedef struct {
	/* Borrowed, and left alone until it is done. */
	const Program *program;
	const ProfileOptions *options;
	/* Have the map written first, by HotSpot or by the options' write_map. */
	bool request;
	/* A file from before this, or from this very instant, is no news. */
	int64_t newer_than_unix_ns;

	uint64_t began_ns, ended_ns;
	/* NULL if there is none, or no news. */
	PerfMap *map;
	int64_t modified_unix_ns;
	/* The request made a file where there was none. */
	bool created;
	/* Why the request failed, and why the file was not used. ENOENT if there is none. */
	GError *request_error, *read_error;

	GThread *thread;
	int done;
} MapFetch;

/* With the first four fields set, and the others 0. */
void map_fetch_start(MapFetch *fetch);
/* Does not block. Once true, the results can be read. */
bool map_fetch_done(MapFetch *fetch);
/* Only when it is done. */
void map_fetch_clear(MapFetch *fetch);
