/* Who may use which CPUs: claims that overlap take turns, first come first served. */
#pragma once
#include "util/cpu-list.h"

typedef struct queue Queue;

Queue *queue_new(void);
void queue_free(Queue *queue);

/* An empty @claim never waits. */
void queue_add(Queue *queue, void *item, const CpuList *claim);
/* Whether it waits or has started. Does nothing for an item that is not there. */
void queue_remove(Queue *queue, const void *item);
/* The first waiting item that overlaps no earlier one, which now counts as started. Or NULL. */
void *queue_start_next(Queue *queue);
/* The CPUs of the items that have started. */
CpuList queue_busy_cpus(const Queue *queue);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Queue, queue_free)
