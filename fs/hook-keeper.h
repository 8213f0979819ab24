/*
 * Keeps the BPF hook of the run that has just ended (collectors/bpf/hook.h), for a run that follows
 * at once. It only passes between supervisors with the daemon's own rights.
 */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

/*
 * For a supervisor of @uid that is about to start: gives its end of a socket that holds the hook if
 * there is one, and the other end in @ours. Both are -1 if it is to have none.
 */
int hook_keeper_lend(uid_t uid, int *ours);
/* Takes what the supervisor has sent back, and closes @ours. */
void hook_keeper_collect(int *ours);
/* Lets go of the hook: now if a run is being @measured, which it would cost a little, else soon. */
void hook_keeper_expire(bool measured);
