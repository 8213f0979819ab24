/* Looks in /proc at what a blocked thread waits for. */
#pragma once
#include "collectors/waits/call-stacks.h"

typedef struct {
	enum wait_reason reason;
	/* Whether it waits for a futex, and whether that has a timeout. */
	bool is_futex, is_timed;
	uint32_t site;
	/* It holds for a wait that had not ended by then. */
	uint64_t read_ns;
} ProcWait;

/*
 * Leaves @wait alone if the thread runs, has gone or is closed to this user. @sockets is a table,
 * empty at first and made with g_direct_hash(), in which it remembers what it has learnt about
 * sockets.
 */
void proc_wait_read(pid_t pid, pid_t tid, CallStacks *stacks, GHashTable *sockets, ProcWait *wait);
