/* A ring for each CPU, which the switch records of any number of threads go to. */
#pragma once
#include "collectors/counters/counter.h"
#include "collectors/tenancy/switch-records/replay.h"

typedef struct switch_rings SwitchRings;

/* Calls @filling from the default GMainContext when a ring needs reading. NULL on error. */
SwitchRings *switch_rings_new(const CpuList *cpus, void (*filling)(void *data), void *data,
			      GError **error);
/* Accepts NULL. */
void switch_rings_free(SwitchRings *rings);
/* Records @tid and all that it starts, from now or @from_exec. ESRCH if it has gone. */
bool switch_rings_follow(SwitchRings *rings, pid_t tid, bool from_exec, GError **error);
/* Puts @counter's events in place of those that follow @launcher. False if nothing has changed. */
bool switch_rings_carry(SwitchRings *rings, pid_t launcher, Counter *counter);
/* Replays the records up to @until_ns, which must have passed, in time order. */
void switch_rings_replay(SwitchRings *rings, Replay *replay, uint64_t until_ns);
/* How many records were lost since the last call. An old kernel may not tell at once. */
uint64_t switch_rings_take_lost(SwitchRings *rings);
