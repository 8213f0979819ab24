/*
 * A digest is what a history needs of one run, as a few lines of table cells:
 *
 *   STAMP, ended, series, primary, precision, shard, higher_is_better
 *   "host", and a value for each of digest_host_keys
 *   "labels", and the key and value of each label and of the commit
 *   "units", and the same of what results/model/scale.h keeps in `info`
 *   variant, metric, mean, low, high     (a line for each result)
 *
 * An empty line ends it. A run has a file for each result, so digests are kept in a cache.
 */
#pragma once
#include <glib.h>
#include <stdbool.h>

/* Among the units of a run that has `format`: a hash of the names of its benchmarks. */
#define DIGEST_BENCHMARKS "benchmarks"

/* The keys of `host` that bear on results, and then NULL. The first is the host's name. */
extern const char *const digest_host_keys[];

typedef struct digest_cache DigestCache;

/* Borrows @fd, a file that holds the digests of an earlier time, or anything else. -1 for none. */
DigestCache *digest_cache_new(int fd);
void digest_cache_free(DigestCache *cache);
/*
 * The digest of the run at @path, without its empty line. The cache owns it. NULL on error, which
 * is EAGAIN for a run that is not `done`.
 */
char *digest_cache_get(DigestCache *cache, int dir_fd, const char *path, GError **error);
/* Leaves in the file those that were asked for. Afterwards the caller may change their text. */
void digest_cache_save(DigestCache *cache);
