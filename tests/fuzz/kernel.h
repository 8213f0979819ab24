/*
 * Stands in for the kernel's side of perf events. The linker sends perf_event_open_fd() and
 * perf_ring_new() here, so the real readers run on rings that the target fills.
 */
#pragma once
#include <linux/perf_event.h>

#include "tests/fuzz/fuzz.h"

/* The input, as the choices that the kernel makes. Past its end they are all 0. */
typedef struct {
	const char *data;
	size_t size;
} Choices;

/* A number of @bytes bytes, at most 8. */
uint64_t choose(Choices *choices, size_t bytes);

/*
 * Appends a record to the @index-th ring that was made, with the header's size filled in. @body
 * is padded to whole words before @trailer. False if the ring has no room.
 */
bool kernel_write(unsigned index, struct perf_event_header header, const void *body,
		  size_t body_size, const void *trailer, size_t trailer_size);
/* After the rings' reader has been freed. */
void kernel_forget_rings(void);
