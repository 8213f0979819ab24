/* Loading and attaching a compiled BPF program, and the maps of the one for tenancy. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "collectors/tenancy/bpf/shared.h"
#include "collectors/tenancy/bpf/viewer.h"

#define BPF_PROGRAMS 3
#define BPF_ROOTS_MAX 32768

typedef struct {
	/* Shared with the kernel. There is a cpu_state for each possible CPU. */
	volatile struct control *control;
	volatile struct cpu_state *cpus;
	volatile struct counts *counts;
	unsigned cpu_count;
	int threads_fd, roots_fd, events_fd, reports_fd;

	struct bpf_object *object;
	struct bpf_link *links[BPF_PROGRAMS];
} BpfObject;

/* See struct setup. NULL with a clause that says why not. */
BpfObject *object_new(unsigned viewer, bool attaches, GError **error);
/* Accepts NULL. */
void object_free(BpfObject *object);
/* Credits the task that is running on @cpu with its time so far. Interrupts that CPU. */
void object_settle(const BpfObject *object, unsigned cpu);
/* How much the program has missed, or failed to report, so far. */
uint64_t object_lost(const BpfObject *object);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BpfObject, object_free)

/* The rest serves both programs. NULL or false with errno set, unless there is an @error. */
struct bpf_object *object_open(const char *bytes, size_t size, unsigned ring_bytes, unsigned roots);
/* Loads it with the constant @setup, and shows it our pid namespace. */
bool object_load(struct bpf_object *object, const void *setup, size_t size);
/* A clause for errno, or for a kernel that is older than @version. */
void object_explain_failure(const char *version, GError **error);
/* Enters @pid in the map of roots, if @viewer may watch it. Sets the time in @root. */
bool object_add_root(const struct bpf_object *object, Viewer viewer, pid_t pid, struct root root,
		     GError **error);
