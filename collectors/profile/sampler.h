/* The sampling events and their rings, read as one stream of records in the order of time. */
#pragma once
#include <linux/perf_event.h>

#include "collectors/profile/notes.h"
#include "collectors/profile/options.h"
#include "collectors/profile/unwind.h"

typedef struct sampler Sampler;

typedef struct {
	pid_t pid, tid;
	uint64_t time_ns;
	/* The event that took it, and the index of that event's CPU. */
	uint64_t source;
	unsigned ring;
	/* Innermost first. With DWARF unwinding there is only the kernel's part. */
	const uint64_t *kernel, *user;
	size_t kernel_depth, user_depth;
	/* The chain reached kernel.perf_event_max_stack. */
	bool truncated;
	/* Its registers are NULL without DWARF unwinding. */
	UserState state;
} Sample;

typedef struct {
	void (*sample)(void *data, const Sample *sample);
	/* A fork, an exit, a new name, a new mapping or a switch, on @cpu. */
	void (*change)(void *data, const struct perf_event_header *record, uint64_t time_ns,
		       int cpu);
	void *data;
} SamplerSink;

/* Borrows @notes. Samples nothing yet. NULL on error. */
Sampler *sampler_new(const ProfileOptions *options, Notes *notes, GError **error);
/* Accepts NULL. */
void sampler_free(Sampler *sampler);
const char *sampler_event(const Sampler *sampler);
bool sampler_sees_kernel(const Sampler *sampler);
unsigned sampler_ring_count(const Sampler *sampler);
/* How many samples the CPU time in an iteration's @metrics should give. NaN if unknown. */
double sampler_expected_samples(const Sampler *sampler, const GArray *metrics);

/* Samples @tid and all that it starts from now on. That it has exited is no error. */
bool sampler_follow(Sampler *sampler, pid_t tid, GError **error);
/* Until a ring is filling up, or for a few milliseconds. */
void sampler_wait(Sampler *sampler);
/* Hands over every record up to this moment. */
void sampler_drain(Sampler *sampler, const SamplerSink *sink);
/* The same, up to @horizon_ns, which must have passed. */
void sampler_drain_until(Sampler *sampler, const SamplerSink *sink, uint64_t horizon_ns);
/* Whether a ring has been full since the last call, so that records may be missing. */
bool sampler_take_overflow(Sampler *sampler);
/* Ends the sampling, drains, and notes what was lost. */
void sampler_stop(Sampler *sampler, const SamplerSink *sink);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sampler, sampler_free)
