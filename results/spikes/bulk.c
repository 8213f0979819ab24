#include "results/spikes/bulk.h"

#include <glib.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#define LARGE_BYTES (8 << 20)

void *bulk_resize(void *items, size_t count, size_t item_size)
{
	char *resized = g_try_realloc_n(items, count, item_size);
	size_t lead = (uintptr_t)resized % (size_t)sysconf(_SC_PAGESIZE);

	/* From the start of its first page: a mapping that was split could not be moved whole. */
	if (resized && count * item_size >= LARGE_BYTES)
		madvise(resized - lead, lead + count * item_size, MADV_HUGEPAGE);
	return resized;
}
