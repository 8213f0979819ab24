/* Sharing a limited number of places fairly. */
#pragma once
#include <stddef.h>
#include <stdint.h>

/* The largest cap for which the @count @demands, each cut to it, add up to at most @budget. */
uint64_t share_cap(const uint64_t *demands, size_t count, uint64_t budget);
