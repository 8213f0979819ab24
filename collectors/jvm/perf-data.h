/*
 * The file in which HotSpot shares its counters with jstat, /tmp/hsperfdata_USER/PID. Its owner
 * can write anything into it at any time, so it is copied and never mapped, and nothing is trusted.
 */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* Totals since the JVM's start, but for the heap. What it has no counter for is NaN. */
typedef struct {
	double gc_pause_seconds, gc_count, safepoint_seconds, heap_used_bytes;
	/* '1' if it allows attaching, '0' if not, and 0 if it does not tell yet. */
	char attach_capability;
} PerfData;

/*
 * The file of the HotSpot JVM @pid, which stays readable after that has exited. -1 on error: with
 * ESRCH if it has gone, and ESTALE if its file has, as it also does just before the JVM exits.
 */
int perf_data_open(pid_t pid, GError **error);
bool perf_data_read(int fd, PerfData *data, GError **error);
bool perf_data_parse(const char *bytes, size_t size, PerfData *data, GError **error);
