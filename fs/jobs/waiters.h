/* Callbacks that wait for one thing to happen. */
#pragma once
#include <glib.h>

/* Of Waiter. All zeros is an empty one. */
typedef GQueue Waiters;

/* Embedded in whatever waits. */
typedef struct {
	GList link;
	/* Where it waits, or NULL. */
	Waiters *among;
	void (*wake)(void *data);
} Waiter;

void waiters_add(Waiters *waiters, Waiter *waiter, void (*wake)(void *data), void *data);
/* Does nothing if it is not waiting. */
void waiter_leave(Waiter *waiter);
/* Wakes those that wait now, in order. They may join again, and may free @waiters. */
void waiters_wake(Waiters *waiters);
