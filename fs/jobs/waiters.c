#include "fs/jobs/waiters.h"

void waiters_add(Waiters *waiters, Waiter *waiter, void (*wake)(void *data), void *data)
{
	*waiter = (Waiter){ .link.data = data, .among = waiters, .wake = wake };
	g_queue_push_tail_link(waiters, &waiter->link);
}

void waiter_leave(Waiter *waiter)
{
	if (waiter->among)
		g_queue_unlink(waiter->among, &waiter->link);
	waiter->among = NULL;
}

void waiters_wake(Waiters *waiters)
{
	Waiters woken = *waiters;

	g_queue_init(waiters);
	for (GList *link = woken.head; link; link = link->next)
		((Waiter *)link)->among = &woken;
	while (woken.head) {
		Waiter *waiter = (Waiter *)woken.head;

		waiter_leave(waiter);
		waiter->wake(waiter->link.data);
	}
}
