/* The worker's side of the wire. Each role runs with one user's rights, and returns when done. */
#pragma once
#include "fs/worker/wire.h"

/* Reads a spec as it is written, and the writer's surroundings. */
void role_check(void);
/* Does one run. */
void role_supervise(void);
/* With root's rights: runs the BPF program for the supervisor of another user. */
void role_broker(void);
/* Ends a run that has no supervisor. */
void role_recover(void);
/* Sends the `events` table. */
void role_list_events(void);
/* Sends one file of a series' history. */
void role_read_history(void);
