/* From a sample's addresses to a named stack in its process's tally. */
#pragma once
#include "collectors/profile/processes.h"
#include "collectors/profile/sampler.h"

typedef struct stack_namer StackNamer;

/* Borrows @jits and @notes. Without @with_kernel, kernel frames are left out. */
StackNamer *stack_namer_new(Jits *jits, bool with_kernel, Notes *notes);
void stack_namer_free(StackNamer *namer);
/* Counts @sample below @thread, a node in the tally of @process. */
void stack_namer_count(StackNamer *namer, SampledProcess *process, StackNode *thread,
		       const Sample *sample);
