#include "collectors/perf/perf-ring.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct perf_ring {
	struct perf_event_mmap_page *control;
	char *data;
	size_t data_bytes;
	/* Copies, so that the cache line that the measured CPU writes is seldom touched. */
	uint64_t head, tail, published_tail;
	/* Holds a record that wraps around the end. */
	char *joined;
};

PerfRing *perf_ring_new(int fd, size_t data_bytes)
{
	size_t page = (size_t)getpagesize();
	void *map = mmap(NULL, page + data_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (map == MAP_FAILED)
		return NULL;

	PerfRing *ring = g_new0(PerfRing, 1);
	ring->control = map;
	ring->data = (char *)map + page;
	ring->data_bytes = data_bytes;
	return ring;
}

void perf_ring_free(PerfRing *ring)
{
	if (!ring)
		return;
	munmap(ring->control, (size_t)getpagesize() + ring->data_bytes);
	g_free(ring->joined);
	g_free(ring);
}

static uint64_t read_head(const PerfRing *ring)
{
	return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

/* Records are aligned to 8 bytes, so a header never wraps. */
static const struct perf_event_header *oldest(const PerfRing *ring)
{
	return (const void *)(ring->data + (ring->tail & (ring->data_bytes - 1)));
}

const struct perf_event_header *perf_ring_peek(PerfRing *ring)
{
	if (ring->tail == ring->head)
		ring->head = read_head(ring);
	if (ring->tail == ring->head)
		return NULL;

	const struct perf_event_header *header = oldest(ring);
	size_t to_end = (size_t)(ring->data + ring->data_bytes - (const char *)header);
	if (header->size <= to_end)
		return header;

	ring->joined = g_realloc(ring->joined, header->size);
	memcpy(ring->joined, header, to_end);
	memcpy(ring->joined + to_end, ring->data, header->size - to_end);
	return (const void *)ring->joined;
}

void perf_ring_pop(PerfRing *ring)
{
	ring->tail += oldest(ring)->size;
	if (ring->tail != ring->head && ring->tail - ring->published_tail < ring->data_bytes / 16)
		return;
	ring->published_tail = ring->tail;
	__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}

size_t perf_ring_room(const PerfRing *ring)
{
	return ring->data_bytes - (size_t)(read_head(ring) - ring->published_tail);
}
