#include "results/spikes/detail.h"

#include "results/spikes/share.h"

/* More would make a bucket slow to draw. */
#define PICKS_PER_BUCKET_MAX 50000
#define CELLS_PER_BUCKET_MAX 1600
#define CELLS_PER_FILE_MAX 200
#define FOCUSED_SPIKES 8

/* The picks of the highest rank so far, as a heap with the lowest on top. */
typedef struct {
	Pick *picks;
	unsigned count, capacity;
} Best;

/* @focused are the few longest spikes, and @nearby the calls that overlap those. */
typedef struct {
	Best spikes, longest, focused, nearby;
} Candidates;

typedef struct {
	const Spikes *spikes;
	SpikeDetail *detail;
	Candidates candidates[SPIKES_BUCKETS];
	double cells_per_ns[SPIKES_BUCKETS];
} Chooser;

static Best best_new(uint64_t capacity)
{
	return (Best){ .picks = g_new(Pick, capacity), .capacity = capacity };
}

static void best_insert(Best *best, Pick pick)
{
	Pick *heap = best->picks;
	unsigned at = 0;

	if (best->count < best->capacity) {
		for (at = best->count++; at > 0 && heap[(at - 1) / 2].rank > pick.rank;
		     at = (at - 1) / 2)
			heap[at] = heap[(at - 1) / 2];
	} else {
		for (unsigned child; (child = 2 * at + 1) < best->count; at = child) {
			child += child + 1 < best->count && heap[child + 1].rank < heap[child].rank;
			if (heap[child].rank >= pick.rank)
				break;
			heap[at] = heap[child];
		}
	}
	heap[at] = pick;
}

static bool best_wants(const Best *best, float rank)
{
	return best->count < best->capacity || (best->count > 0 && rank > best->picks[0].rank);
}

static inline void best_offer(Best *best, Pick pick)
{
	if (best_wants(best, pick.rank))
		best_insert(best, pick);
}

typedef void Visit(Chooser *chooser, Pick pick, unsigned bucket, bool starts_there);

/* Visits each call once for every bucket that it ran in, with its duration as its rank. */
static inline void visit_calls(Chooser *chooser, Visit *visit)
{
	const Spikes *spikes = chooser->spikes;
	const uint64_t *edges = spikes->edges_ns;
	unsigned first = 0;

	for (unsigned t = 0; t < spikes->traces->len; t++) {
		const Trace *trace = spikes->traces->pdata[t];

		for (size_t i = 0; i < trace->count; i++) {
			const TracedCall *call = &trace->calls[i];
			Pick pick = { call, t, (float)call->duration_ns };

			if (call->start_ns < edges[first] || call->start_ns >= edges[first + 1])
				first = spikes_bucket_at(spikes, call->start_ns);
			visit(chooser, pick, first, true);
			for (unsigned b = first + 1;
			     b < SPIKES_BUCKETS && call_end_ns(call) > edges[b]; b++)
				visit(chooser, pick, b, false);
		}
	}
}

static inline void count_call(Chooser *chooser, Pick pick, unsigned bucket, bool starts_there)
{
	const uint64_t *edges = &chooser->spikes->edges_ns[bucket];
	BucketDetail *detail = &chooser->detail->buckets[bucket];
	unsigned cells = chooser->detail->cells;

	detail->calls++;
	if (!starts_there || cells == 0)
		return;

	double cell = (double)(pick.call->start_ns - edges[0]) * chooser->cells_per_ns[bucket];
	detail->starts[pick.file * cells + MIN((unsigned)cell, cells - 1)]++;
}

static inline void offer_call(Chooser *chooser, Pick pick, unsigned bucket, bool starts_there)
{
	Candidates *candidates = &chooser->candidates[bucket];

	best_offer(&candidates->longest, pick);
	if (!starts_there || !spikes_kind(chooser->spikes, pick.call))
		return;

	/* Against its own function's tail, so that slow functions do not crowd out fast ones. */
	pick.rank /= (float)chooser->spikes->functions[pick.call->function].outlier_from_ns;
	best_offer(&candidates->spikes, pick);
	/* But the spikes that people look into first are the longest. */
	pick.rank = (float)pick.call->duration_ns;
	best_offer(&candidates->focused, pick);
}

static void offer_nearby(Chooser *chooser, Pick pick, unsigned bucket,
			 G_GNUC_UNUSED bool starts_there)
{
	Candidates *candidates = &chooser->candidates[bucket];

	if (!best_wants(&candidates->nearby, pick.rank))
		return;
	for (unsigned i = 0; i < candidates->focused.count; i++) {
		const TracedCall *spike = candidates->focused.picks[i].call;

		if (pick.call->start_ns <= call_end_ns(spike) &&
		    call_end_ns(pick.call) >= spike->start_ns) {
			best_insert(&candidates->nearby, pick);
			return;
		}
	}
}

static void allot(Chooser *chooser, uint64_t budget)
{
	uint64_t demands[SPIKES_BUCKETS];

	for (unsigned b = 0; b < SPIKES_BUCKETS; b++)
		demands[b] = chooser->detail->buckets[b].calls;

	uint64_t cap = share_cap(demands, SPIKES_BUCKETS, budget);
	cap = MIN(cap, PICKS_PER_BUCKET_MAX);
	for (unsigned b = 0; b < SPIKES_BUCKETS; b++) {
		Candidates *candidates = &chooser->candidates[b];
		bool crowded = demands[b] > cap;

		candidates->longest = best_new(crowded ? cap / 3 : demands[b]);
		candidates->spikes = best_new(crowded ? cap / 3 : 0);
		candidates->nearby = best_new(crowded ? cap / 3 : 0);
		candidates->focused = best_new(crowded ? FOCUSED_SPIKES : 0);
	}
}

static int by_place(const void *left, const void *right)
{
	const Pick *a = left, *b = right;

	if (a->file != b->file)
		return a->file < b->file ? -1 : 1;
	return (a->call > b->call) - (a->call < b->call);
}

/* Releases the candidates. */
static GArray *unite(Candidates *candidates)
{
	const Best *lists[] = { &candidates->longest, &candidates->spikes, &candidates->nearby };
	GArray *picks = g_array_new(FALSE, FALSE, sizeof(Pick));
	unsigned kept = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
		g_array_append_vals(picks, lists[i]->picks, lists[i]->count);
		g_free(lists[i]->picks);
	}
	g_free(candidates->focused.picks);

	g_array_sort(picks, by_place);
	for (unsigned i = 0; i < picks->len; i++) {
		Pick pick = g_array_index(picks, Pick, i);

		if (kept == 0 || pick.call != g_array_index(picks, Pick, kept - 1).call)
			g_array_index(picks, Pick, kept++) = pick;
	}
	return g_array_set_size(picks, kept);
}

SpikeDetail *detail_choose(const Spikes *spikes, uint64_t budget)
{
	SpikeDetail *detail = g_new0(SpikeDetail, 1);
	Chooser chooser = { .spikes = spikes, .detail = detail };

	detail->cells = MIN(CELLS_PER_BUCKET_MAX / spikes->traces->len, CELLS_PER_FILE_MAX);
	for (unsigned b = 0; b < SPIKES_BUCKETS; b++) {
		detail->buckets[b].starts = g_new0(uint32_t, detail->cells * spikes->traces->len);
		chooser.cells_per_ns[b] =
			detail->cells / (double)(spikes->edges_ns[b + 1] - spikes->edges_ns[b]);
	}

	visit_calls(&chooser, count_call);
	allot(&chooser, budget);
	visit_calls(&chooser, offer_call);
	visit_calls(&chooser, offer_nearby);
	for (unsigned b = 0; b < SPIKES_BUCKETS; b++)
		detail->buckets[b].picks = unite(&chooser.candidates[b]);
	return detail;
}

void detail_free(SpikeDetail *detail)
{
	for (unsigned b = 0; detail && b < SPIKES_BUCKETS; b++) {
		g_array_unref(detail->buckets[b].picks);
		g_free(detail->buckets[b].starts);
	}
	g_free(detail);
}

static int by_function_and_length(const void *left, const void *right)
{
	const TracedCall *a = ((const Pick *)left)->call, *b = ((const Pick *)right)->call;

	if (a->function != b->function)
		return a->function < b->function ? -1 : 1;
	if (a->duration_ns != b->duration_ns)
		return a->duration_ns > b->duration_ns ? -1 : 1;
	return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

GArray *detail_worst_calls(const Spikes *spikes, unsigned count)
{
	g_autofree Best *worst = g_new(Best, spikes->function_count);
	GArray *picks = g_array_new(FALSE, FALSE, sizeof(Pick));

	for (unsigned f = 0; f < spikes->function_count; f++)
		worst[f] = best_new(count);
	for (unsigned t = 0; t < spikes->traces->len; t++) {
		const Trace *trace = spikes->traces->pdata[t];

		for (size_t i = 0; i < trace->count; i++) {
			const TracedCall *call = &trace->calls[i];

			best_offer(&worst[call->function],
				   (Pick){ call, t, (float)call->duration_ns });
		}
	}
	for (unsigned f = 0; f < spikes->function_count; f++) {
		g_array_append_vals(picks, worst[f].picks, worst[f].count);
		g_free(worst[f].picks);
	}
	g_array_sort(picks, by_function_and_length);
	return picks;
}
