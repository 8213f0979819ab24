/* The BPF program, loaded and attached. */
#pragma once
#include <sys/types.h>

#include "collectors/bpf/shared.h"
#include "util/cpu-list.h"
#include "util/parcel.h"

typedef void (*ReportFunc)(void *data, const struct report *report);

typedef struct {
	/* Shared with the kernel. There is a seat for each possible CPU. */
	volatile struct control *control;
	volatile struct seat *seats;
	unsigned seat_count;

	struct bpf_object *object;
	Parcel hook, *spare_hook;
	struct ring_buffer *ring;
	int switch_fd, threads_fd;
	unsigned source;
	ReportFunc on_report;
	void *data;
} Program;

/*
 * Watches the children of @launcher, or with 0 what program_attach() is given. @on_report is also
 * called from the default GMainContext. @spare_hook is as in CollectOptions. NULL with a clause
 * that says why not.
 */
Program *program_new(pid_t launcher, Parcel *spare_hook, ReportFunc on_report, void *data,
		     GError **error);
/* Accepts NULL. */
void program_free(Program *program);
/* Has it count page faults too. False if the events that this takes cannot be opened. */
bool program_count_faults(Program *program);
bool program_attach(Program *program, pid_t pid, GError **error);
/* Credits the task that is running on @cpu with its time so far. Interrupts that CPU. */
void program_settle(Program *program, unsigned cpu);
/* How much it has missed, or failed to report, so far. */
uint64_t program_lost(const Program *program);
/* Hands over the reports that have come. */
void program_drain(Program *program);
bool program_look_up(Program *program, __u64 key, struct thread *thread);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Program, program_free)
