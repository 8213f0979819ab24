/* Which calls of some traces were slow, and when. */
#pragma once
#include "results/spikes/load.h"
#include "results/spikes/thresholds.h"

#define SPIKES_BUCKETS 240
#define SPIKES_LISTED_MAX 1000000

typedef enum {
	SPIKE_OUTLIER = 1,
	SPIKE_OVER_THRESHOLD = 2,
} SpikeKind;

typedef struct {
	uint64_t outliers, over_threshold;
} SpikeCounts;

typedef struct {
	/* Borrowed from a trace. */
	const char *name;
	uint64_t calls, max_ns;
	double mean_ns, p50_ns, p99_ns, percentile_ns;
	/* NaN without one, and then nothing is over it. */
	double threshold_ns;
	/* The shortest durations that are an outlier, over the threshold, and in outliers.tsv. */
	uint64_t outlier_from_ns, over_from_ns, listed_from_ns;
	/* How many calls of exactly @listed_from_ns are listed. */
	uint64_t listed_ties;
	SpikeCounts total, buckets[SPIKES_BUCKETS];
} SpikeFunction;

typedef struct {
	/* What the traces are of, for the page; or NULL. */
	char *title;
	/* Of Trace. */
	GPtrArray *traces;
	/* Sorted by name, and indexed by TracedCall.function. Each has at least one call. */
	SpikeFunction *functions;
	unsigned function_count;
	double percentile;
	uint64_t calls, faults;
	/* A call belongs to the bucket in which it starts. The last bucket includes its end. */
	uint64_t edges_ns[SPIKES_BUCKETS + 1];
	/* Of char *: sentences on what was left out, or should not be trusted. */
	GPtrArray *notes;
} Spikes;

typedef struct {
	/* Of TraceSource. */
	const GArray *sources;
	const Thresholds *thresholds;
	/* As in 99.9. */
	double percentile;
	/* 0 for one on each allowed CPU. */
	unsigned jobs;
	/* Where to write each file's NAME-clean.txt, or -1. */
	int clean_dir_fd;
	/* Each may be NULL. */
	ReaderProgress *progress;
	const char *title;
} SpikesOptions;

/* NULL on error. Nothing in the result points into @options. */
Spikes *spikes_analyse(const SpikesOptions *options, GError **error);
void spikes_free(Spikes *spikes);
/* The functions by their calls over the threshold, then by their longest. g_free() the array. */
const SpikeFunction **spikes_rank(const Spikes *spikes);
/* From 0. */
unsigned spikes_bucket_at(const Spikes *spikes, uint64_t time_ns);

/* Writes the three tables, errors and index.html. */
bool spikes_write(const Spikes *spikes, int dir_fd, GError **error);
/* A short table for a person. */
void spikes_show_summary(const Spikes *spikes, GString *out);

/* Any SpikeKind flags. */
static inline unsigned spikes_kind(const Spikes *spikes, const TracedCall *call)
{
	const SpikeFunction *function = &spikes->functions[call->function];

	return (call->duration_ns >= function->outlier_from_ns ? SPIKE_OUTLIER : 0) |
	       (call->duration_ns >= function->over_from_ns ? SPIKE_OVER_THRESHOLD : 0);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spikes, spikes_free)
