/* The compiled BPF program: loading and attaching it, and its maps. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "collectors/tenancy/bpf/shared.h"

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
