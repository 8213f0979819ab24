/*
 * Makes a timeline without BPF, from perf's switch records and samples. They tell neither why a
 * thread blocked nor who woke it. So reasons are sampled in /proc, and wakers are inferred.
 */
#pragma once
#include "collectors/profile/sampler.h"
#include "collectors/waits/call-stacks.h"

/* How often blocked threads are looked at. */
#define PROBE_PERIOD_US 2000

typedef struct switch_events SwitchEvents;

/* Borrows both. The command is the first child of @launcher. */
SwitchEvents *switch_events_new(Timeline *timeline, CallStacks *stacks, pid_t launcher);
/* Accepts NULL. */
void switch_events_free(SwitchEvents *events);

/* These take what a Sampler gives, in its order. */
void switch_events_add(SwitchEvents *events, const struct perf_event_header *record,
		       uint64_t time_ns, int cpu);
void switch_events_add_sample(SwitchEvents *events, const Sample *sample);
/* Looks at the threads that have blocked since the last call, and still are. */
void switch_events_probe(SwitchEvents *events);
/* Once the timeline's sites have their names. */
void switch_events_finish(SwitchEvents *events);
