#include "fs/jobs/queue.h"

typedef struct {
	void *item;
	CpuList cpus;
	bool started;
} Claim;

struct queue {
	/* Of Claim, in order of arrival. */
	GPtrArray *claims;
};

Queue *queue_new(void)
{
	Queue *queue = g_new(Queue, 1);

	queue->claims = g_ptr_array_new_with_free_func(g_free);
	return queue;
}

void queue_free(Queue *queue)
{
	g_ptr_array_unref(queue->claims);
	g_free(queue);
}

void queue_add(Queue *queue, void *item, const CpuList *claim)
{
	Claim *added = g_new(Claim, 1);

	*added = (Claim){ .item = item, .cpus = *claim };
	g_ptr_array_add(queue->claims, added);
}

void queue_remove(Queue *queue, const void *item)
{
	for (unsigned i = 0; i < queue->claims->len; i++) {
		const Claim *claim = queue->claims->pdata[i];

		if (claim->item == item) {
			g_ptr_array_remove_index(queue->claims, i);
			return;
		}
	}
}

/* Waiting claims count too, or a stream of narrow runs could starve a wide one. */
void *queue_start_next(Queue *queue)
{
	CpuList earlier = { 0 };

	for (unsigned i = 0; i < queue->claims->len; i++) {
		Claim *claim = queue->claims->pdata[i];

		if (!claim->started && !cpu_list_overlaps(&claim->cpus, &earlier)) {
			claim->started = true;
			return claim->item;
		}
		cpu_list_unite(&earlier, &claim->cpus);
	}
	return NULL;
}

CpuList queue_busy_cpus(const Queue *queue)
{
	CpuList busy = { 0 };

	for (unsigned i = 0; i < queue->claims->len; i++) {
		const Claim *claim = queue->claims->pdata[i];

		if (claim->started)
			cpu_list_unite(&busy, &claim->cpus);
	}
	return busy;
}
