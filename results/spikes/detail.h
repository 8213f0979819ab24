/*
 * Which calls the page draws. A bucket with too many keeps its worst spikes, its longest calls, and
 * the longest of those that ran during its very worst spikes.
 */
#pragma once
#include "results/spikes/spikes.h"

typedef struct {
	const TracedCall *call;
	unsigned file;
	float rank;
} Pick;

typedef struct {
	/* How many calls ran during the bucket, those that started earlier included. */
	uint64_t calls;
	/* Of Pick, by file and then in the order of their entries. */
	GArray *picks;
	/* For each file and each of @cells equal parts of the bucket, the calls that started. */
	uint32_t *starts;
} BucketDetail;

typedef struct {
	/* 0 if there are too many files to count for. */
	unsigned cells;
	BucketDetail buckets[SPIKES_BUCKETS];
} SpikeDetail;

/* Picks at most @budget calls in all. The result borrows from @spikes. */
SpikeDetail *detail_choose(const Spikes *spikes, uint64_t budget);
void detail_free(SpikeDetail *detail);

/* Of Pick: the @count longest calls of each function, by function and the longest first. */
GArray *detail_worst_calls(const Spikes *spikes, unsigned count);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpikeDetail, detail_free)
