/* Turns the events of the BPF program that records waits into a timeline. */
#pragma once
#include "collectors/waits/call-stacks.h"

typedef struct bpf_events BpfEvents;

/* Borrows both. */
BpfEvents *bpf_events_new(Timeline *timeline, CallStacks *stacks);
/* Accepts NULL. */
void bpf_events_free(BpfEvents *events);
/* For a stack, the processes must be known as they were at that time. */
void bpf_events_add(BpfEvents *events, const struct wait_event *event);
/* @lossy says whether the program has lost any events. */
void bpf_events_finish(BpfEvents *events, bool lossy);
/* Once sites have names: the time of waits that had no copy, and could be another caller's. */
uint64_t bpf_events_guessed_ns(const BpfEvents *events);

/* A pause with the state that goes with @reason, and nothing else known. */
Pause pause_of_reason(enum wait_reason reason);
