/* What a user may watch. The kernel decides: each question is put to it with that user's ids. */
#pragma once
#include <glib.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <sys/types.h>

/* The user that the BPF program works for. Root has no limits. */
typedef struct {
	uid_t uid;
	gid_t gid;
} Viewer;

/* EACCES unless perf would let them watch @pid, or ESRCH. */
bool viewer_may_watch(Viewer viewer, pid_t pid, GError **error);
/* EACCES unless perf would let them count this for a process of their own on @cpu. */
bool viewer_may_count(Viewer viewer, struct perf_event_attr attr, int cpu, GError **error);
