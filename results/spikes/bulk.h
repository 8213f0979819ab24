/* Arrays of millions of items, which take longer to fault in by small pages than to fill. */
#pragma once
#include <stddef.h>

/* Like g_try_realloc_n(), but asks for huge pages if it is large. Release with g_free(). */
void *bulk_resize(void *items, size_t count, size_t item_size);
