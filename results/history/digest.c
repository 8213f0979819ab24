#include "results/history/digest.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "results/model/run-data.h"
#include "results/model/scale.h"
#include "util/error.h"
#include "util/io.h"
#include "util/text.h"

#define CACHE_BYTES_MAX (1 << 30)
#define INFO_BYTES_MAX (64 << 20)
#define RESULT_BYTES_MAX 4096

const char *const digest_host_keys[] = {
	"hostname", "cpu_model", "architecture",	  "cpus", "smt", "virtual", "kernel",
	"governor", "turbo",	 "transparent_hugepages", NULL,
};

struct digest_cache {
	int fd;
	/* The file's text, and the digests in it that nobody has asked for yet, by their stamps. */
	GString *stored;
	GHashTable *unused;
	/* Whether the file ends in the middle of a digest. */
	bool torn;
	/* The digests that were asked for: those in @stored, and the new ones, which it owns. */
	GPtrArray *kept, *added;
};

/* Empty if the file cannot be read. */
static Pairs *read_pairs(int dir_fd, const char *path, size_t limit)
{
	g_autoptr(GString) text = io_read_at(dir_fd, path, limit, NULL);
	Pairs *pairs = pairs_new();

	if (text)
		pairs_parse(pairs, text->str);
	return pairs;
}

static void append_cell(GString *out, const char *text)
{
	text_append_cell(g_string_append_c(out, '\t'), text ? text : "NA");
}

/* Keeps the number's own digits, which is exact, and quicker than printing it again. */
static void append_number(GString *out, const char *text)
{
	char *end = NULL;
	bool valid = text && !g_ascii_isspace(*text) && isfinite(g_ascii_strtod(text, &end)) &&
		     end != text && !*end;

	g_string_append(g_string_append_c(out, '\t'), valid ? text : "NA");
}

static void append_file_name(GString *out, const char *file_name)
{
	g_autofree char *name = g_uri_unescape_string(file_name, NULL);

	text_append_cell(out, name ? name : file_name);
}

static int is_visible(const struct dirent *item)
{
	return item->d_name[0] != '.';
}

static void append_variant(GString *out, int results_fd, const char *variant, GChecksum *times)
{
	auto_close int fd = openat(results_fd, variant, O_PATH | O_DIRECTORY | O_CLOEXEC);
	g_autofree struct dirent **metrics = NULL;
	int count = scandirat(fd, ".", &metrics, is_visible, versionsort);

	for (int i = 0; i < count; i++) {
		g_autofree struct dirent *metric = metrics[i];
		g_autoptr(GArray) result = read_pairs(fd, metric->d_name, RESULT_BYTES_MAX);

		if (!pairs_get(result, "mean"))
			continue;
		if (g_str_has_suffix(metric->d_name, "_seconds") && !metric_find(metric->d_name))
			g_checksum_update(times, (const guchar *)metric->d_name, -1);
		append_file_name(out, variant);
		append_file_name(g_string_append_c(out, '\t'), metric->d_name);
		append_number(out, pairs_get(result, "mean"));
		append_number(out, pairs_get(result, "ci95_low"));
		append_number(out, pairs_get(result, "ci95_high"));
		g_string_append_c(out, '\n');
	}
}

/* @times gets the names of the metrics that may be a harness's benchmarks. */
static void append_results(GString *out, int run_fd, GChecksum *times)
{
	auto_close int fd = openat(run_fd, "results", O_PATH | O_DIRECTORY | O_CLOEXEC);
	g_autofree struct dirent **variants = NULL;
	int count = scandirat(fd, ".", &variants, is_visible, versionsort);

	for (int i = 0; i < count; i++) {
		g_autofree struct dirent *variant = variants[i];

		append_variant(out, fd, variant->d_name, times);
	}
}

/* That of the last variant that has one: the first is often a baseline that stands still. */
static const char *find_commit(const Pairs *info)
{
	const char *commit = pairs_get(info, "commit");
	uint64_t highest = 1, number;

	for (unsigned i = 0; i < info->len; i++) {
		const Pair *pair = &g_array_index(info, Pair, i);

		if (g_str_has_prefix(pair->key, "commit.") &&
		    g_ascii_string_to_unsigned(pair->key + strlen("commit."), 10, highest,
					       UINT64_MAX, &number, NULL)) {
			highest = number;
			commit = pair->value;
		}
	}
	return commit;
}

static void append_pairs(GString *out, const Pairs *info, const char *prefix)
{
	for (unsigned i = 0; i < info->len; i++) {
		const Pair *pair = &g_array_index(info, Pair, i);

		if (g_str_has_prefix(pair->key, prefix)) {
			append_cell(out, pair->key);
			append_cell(out, pair->value);
		}
	}
}

static void append_facts(GString *out, int run_fd, GChecksum *times)
{
	static const char *const keys[] = { "ended",	 "series", "primary",
					    "precision", "shard",  "higher_is_better" };
	g_autoptr(GArray) info = read_pairs(run_fd, "info", INFO_BYTES_MAX);
	g_autoptr(GArray) host = read_pairs(run_fd, "host", INFO_BYTES_MAX);

	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
		append_cell(out, pairs_get(info, keys[i]));
	g_string_append(out, "\nhost");
	for (const char *const *key = digest_host_keys; *key; key++)
		append_cell(out, pairs_get(host, *key));
	append_pairs(g_string_append(out, "\nlabels"), info, "label.");
	if (find_commit(info)) {
		append_cell(out, "commit");
		append_cell(out, find_commit(info));
	}
	append_pairs(g_string_append(out, "\nunits"), info, SCALE_FIRST_KEY);
	append_pairs(out, info, SCALE_OTHER_KEY);
	if (pairs_get(info, "harness")) {
		append_cell(out, DIGEST_BENCHMARKS);
		append_cell(out, g_checksum_get_string(times));
	}
	g_string_append_c(out, '\n');
}

static bool check_done(int run_fd, const char *path, GError **error)
{
	g_autoptr(GString) format = io_read_at(run_fd, "format", RESULT_BYTES_MAX, NULL);
	g_autoptr(GString) word = io_read_at(run_fd, "state", RESULT_BYTES_MAX, NULL);
	RunState state;

	if (!format || !word || !state_parse(word->str, &state))
		return fail(error, EINVAL,
			    "%s is not a run: it has no readable format and state; give a run's "
			    "directory",
			    path);
	if (!g_str_equal(g_strstrip(format->str), RUN_FORMAT))
		return fail(error, EINVAL,
			    "%s has a format that this perfmnt does not know; upgrade perfmnt",
			    path);
	return state == STATE_DONE ||
	       fail(error, EAGAIN, "%s is %s, and is left out", path, state_name(state));
}

static char *read_digest(int dir_fd, const char *path, const char *stamp, GError **error)
{
	auto_close int fd = openat(dir_fd, path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (!check_done(fd, path, error))
		return NULL;

	g_autoptr(GChecksum) times = g_checksum_new(G_CHECKSUM_SHA1);
	g_autoptr(GString) results = g_string_new(NULL);
	GString *out = g_string_new(stamp);

	append_results(results, fd, times);
	append_facts(out, fd, times);
	g_string_append(out, results->str);
	return g_string_free(g_string_truncate(out, out->len - 1), FALSE);
}

/* These two look at a digest's stamp, which is its first cell. */
static unsigned hash_stamp(const void *digest)
{
	unsigned hash = 0;

	for (const char *next = digest; *next && *next != '\t'; next++)
		hash = hash * 33 + (unsigned char)*next;
	return hash;
}

static gboolean same_stamp(const void *a, const void *b)
{
	size_t length = strcspn(a, "\t");

	return length == strcspn(b, "\t") && memcmp(a, b, length) == 0;
}

DigestCache *digest_cache_new(int fd)
{
	DigestCache *cache = g_new(DigestCache, 1);

	*cache = (DigestCache){
		/* While another process has the cache, this one does without. */
		.fd = flock(fd, LOCK_EX | LOCK_NB) == 0 && lseek(fd, 0, SEEK_SET) == 0 ? fd : -1,
		.unused = g_hash_table_new(hash_stamp, same_stamp),
		.kept = g_ptr_array_new(),
		.added = g_ptr_array_new_with_free_func(g_free),
	};
	cache->stored = io_read_fd(cache->fd, "the cache", CACHE_BYTES_MAX, NULL);
	cache->torn = true;
	if (!cache->stored)
		return cache;

	char *next = cache->stored->str, *last = next + cache->stored->len;

	for (char *end; (end = strstr(next, "\n\n")); next = end + 2) {
		*end = '\0';
		g_hash_table_add(cache->unused, next);
	}
	cache->torn = next != last;
	return cache;
}

void digest_cache_free(DigestCache *cache)
{
	if (cache->stored)
		g_string_free(cache->stored, TRUE);
	g_hash_table_unref(cache->unused);
	g_ptr_array_unref(cache->kept);
	g_ptr_array_unref(cache->added);
	g_free(cache);
}

char *digest_cache_get(DigestCache *cache, int dir_fd, const char *path, GError **error)
{
	struct stat st;
	void *digest;

	if (fstatat(dir_fd, path, &st, 0) < 0) {
		fail_errno(error, "cannot open the run %s", path);
		return NULL;
	}

	/* A run that is done never changes, and any that replaces it has another ctime. */
	g_autofree char *stamp =
		g_strdup_printf(PERFMNT_VERSION " %" PRIu64 " %" PRId64 ".%ld", (uint64_t)st.st_ino,
				(int64_t)st.st_ctim.tv_sec, st.st_ctim.tv_nsec);

	if (g_hash_table_steal_extended(cache->unused, stamp, &digest, NULL))
		g_ptr_array_add(cache->kept, digest);
	else if ((digest = read_digest(dir_fd, path, stamp, error)))
		g_ptr_array_add(cache->added, digest);
	return digest;
}

static void append_digests(GString *out, const GPtrArray *digests)
{
	for (unsigned i = 0; i < digests->len; i++)
		g_string_append(g_string_append(out, digests->pdata[i]), "\n\n");
}

/* A cache that cannot be written only costs time. What is written in part is torn, and dropped. */
void digest_cache_save(DigestCache *cache)
{
	g_autoptr(GString) text = g_string_new(NULL);
	bool anew = cache->torn || g_hash_table_size(cache->unused) > 0;

	if (cache->fd < 0 || (anew && ftruncate(cache->fd, 0) < 0))
		return;
	if (anew)
		append_digests(text, cache->kept);
	append_digests(text, cache->added);
	if (lseek(cache->fd, 0, SEEK_END) >= 0)
		io_write_all(cache->fd, text->str, text->len);
}
