/* The reading side of a perf event's ring buffer. */
#pragma once
#include <glib.h>
#include <linux/perf_event.h>
#include <stdbool.h>

typedef struct perf_ring PerfRing;

/*
 * Maps @data_bytes, a power of two and at least a page, of the event @fd, which it borrows.
 * NULL with errno set: EPERM or ENOMEM when locked memory has run out, so try a smaller size.
 */
PerfRing *perf_ring_new(int fd, size_t data_bytes);
/* Accepts NULL. */
void perf_ring_free(PerfRing *ring);

/* The oldest record, in one piece, or NULL. Valid until perf_ring_pop(). */
const struct perf_event_header *perf_ring_peek(PerfRing *ring);
/* Drops the record that was peeked at, and gives its room back to the kernel. */
void perf_ring_pop(PerfRing *ring);
/* How much the kernel can still write. PERF_RECORD_LOST only comes once there is room again. */
size_t perf_ring_room(const PerfRing *ring);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfRing, perf_ring_free)
