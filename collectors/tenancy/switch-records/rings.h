/* A ring for each CPU, which the switch records of any number of threads go to. */
#pragma once
#include "collectors/counters/counter.h"
#include "collectors/tenancy/switch-records/replay.h"

typedef struct step_rings StepRings;

/* Calls @filling from the default GMainContext when a ring needs reading. NULL on error. */
StepRings *step_rings_new(const CpuList *cpus, void (*filling)(void *data), void *data,
			  GError **error);
/* Accepts NULL. */
void step_rings_free(StepRings *rings);
/* Records @tid and all that it starts, from now or @from_exec. ESRCH if it has gone. */
bool step_rings_follow(StepRings *rings, pid_t tid, bool from_exec, GError **error);
/* Puts @counter's events in place of those that follow @launcher. False if nothing has changed. */
bool step_rings_carry(StepRings *rings, pid_t launcher, Counter *counter);
/* Replays the records up to @until_ns, which must have passed, in time order. */
void step_rings_replay(StepRings *rings, Replay *replay, uint64_t until_ns);
/* How many records were lost since the last call. An old kernel may not tell at once. */
uint64_t step_rings_take_lost(StepRings *rings);
