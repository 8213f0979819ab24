/* Turns copies of threads' stacks into the call sites of a timeline. */
#pragma once
#include "collectors/profile/processes.h"
#include "collectors/profile/unwind.h"
#include "collectors/tenancy/bpf/waits-shared.h"
#include "results/why/timeline.h"

typedef struct call_stacks CallStacks;

/* Borrows both. */
CallStacks *call_stacks_new(Processes *processes, Jits *jits);
/* Accepts NULL. */
void call_stacks_free(CallStacks *stacks);

/* The number of the site at which a thread of @pid is blocked. */
uint32_t call_stacks_add_wait(CallStacks *stacks, pid_t pid, const UserState *state);
/* The same for a sample. The registers in @state may be NULL. */
uint32_t call_stacks_add_sample(CallStacks *stacks, pid_t pid, enum sample_mode mode,
				const UserState *state);

/* These two are for when the JITs have settled. This one fills in the sites. */
void call_stacks_name(const CallStacks *stacks, Timeline *timeline);
/* Adds the stack of @site below @node, and gives its innermost node. */
StackNode *call_stacks_copy(const CallStacks *stacks, uint32_t site, StackTree *tree,
			    StackNode *node);
