/* Choosing the event to sample with, and what its records hold. */
#pragma once
#include <linux/perf_event.h>

#include "collectors/profile/notes.h"
#include "collectors/profile/options.h"

typedef struct {
	const char *name;
	struct perf_event_attr attr;
	/* The online CPUs that have it. */
	CpuList cpus;
} SampleEvent;

/* Settles for user mode, or for a lower frequency, with a note. */
bool sample_event_choose(SampleEvent *event, const ProfileOptions *options, Notes *notes,
			 GError **error);
/* The CPU time that one sample stands for, or 0 if that is not known. */
uint64_t sample_event_period_ns(const SampleEvent *event);
