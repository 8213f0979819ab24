#include "collectors/jvm/perf-data.h"

#include <math.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/error.h"
#include "util/io.h"
#include "util/proc-view.h"

/* The most that -XX:PerfDataMemorySize allows. */
#define FILE_BYTES_MAX (2 << 20)
#define MAPS_BYTES_MAX (256 << 20)
#define DIRECTORY_PREFIX "/tmp/hsperfdata_"
#define DELETED " (deleted)"

/* Numbers are in the JVM's byte order, which on this host is ours. */
typedef struct {
	char magic[4];
	uint8_t little_endian, major, minor, ready;
	uint32_t used, overflow;
	uint64_t modified;
	uint32_t first_entry, entries;
} PerfDataHeader;

/* Offsets count from the entry's start. */
typedef struct {
	uint32_t length, name_offset, vector_length;
	uint8_t type, flags, units, variability;
	uint32_t value_offset;
} PerfDataEntry;

/* Its own: a monitoring tool maps the files of other JVMs too. NULL if it has none. */
static const char *find_path(GString *maps, pid_t own_pid)
{
	g_autofree char *end = g_strdup_printf("/%d", own_pid);
	g_autofree char *deleted = g_strconcat(end, DELETED, NULL);

	for (char *rest = maps->str, *path; rest && (path = strstr(rest, DIRECTORY_PREFIX));) {
		rest = path;
		strsep(&rest, "\n");
		if (g_str_has_suffix(path, end) || g_str_has_suffix(path, deleted))
			return path;
	}
	return NULL;
}

int perf_data_open(pid_t pid, GError **error)
{
	g_autofree char *maps_path = g_strdup_printf("/proc/%d/maps", pid);
	g_autoptr(GString) maps = io_read_at(AT_FDCWD, maps_path, MAPS_BYTES_MAX, NULL);
	auto_close int root_fd = proc_view_open_root(pid);
	struct stat status;
	pid_t own_pid;
	uid_t uid;

	if (!maps || maps->len == 0 || root_fd < 0 || !proc_view_identity(pid, &own_pid, &uid)) {
		fail(error, ESRCH, "it has exited");
		return -1;
	}

	const char *path = find_path(maps, own_pid);
	if (!path) {
		fail(error, ENOENT,
		     "it has no file in " DIRECTORY_PREFIX "USER; drop -XX:-UsePerfData and "
		     "-XX:+PerfDisableSharedMem, and let it write to /tmp");
		return -1;
	}

	auto_close int fd =
		proc_view_open(root_fd, path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_NOCTTY);
	if (fd < 0 && errno == ENOENT) {
		fail(error, ESTALE,
		     "its file in " DIRECTORY_PREFIX
		     "USER was removed; keep cleaners of /tmp away from that");
		return -1;
	}
	if (fd < 0 || fstat(fd, &status) < 0) {
		fail_errno(error, "cannot read %s", path);
		return -1;
	}
	if (!S_ISREG(status.st_mode) || status.st_uid != uid) {
		fail(error, EPERM, "%s is not a regular file of its own user", path);
		return -1;
	}
	return g_steal_fd(&fd);
}

bool perf_data_read(int fd, PerfData *data, GError **error)
{
	struct stat status;

	if (fstat(fd, &status) < 0)
		return fail_errno(error, "cannot read its performance data");

	size_t wanted = CLAMP(status.st_size, 1, FILE_BYTES_MAX);
	g_autofree char *bytes = g_malloc(wanted);
	ssize_t size = pread(fd, bytes, wanted, 0);
	return size < 0 ? fail_errno(error, "cannot read its performance data")
			: perf_data_parse(bytes, size, data, error);
}

/* The sum that the counter @name belongs to, or NULL. Times are in ticks for now. */
static double *find_sum(const char *name, PerfData *data, double *frequency)
{
	const struct {
		const char *prefix, *suffix;
		double *sum;
	} sums[] = {
		/* Each "collector" is one kind of pause: young, full, or those of a concurrent
		   cycle. */
		{ "sun.gc.collector.", ".time", &data->gc_pause_seconds },
		{ "sun.gc.collector.", ".invocations", &data->gc_count },
		{ "sun.gc.generation.", ".used", &data->heap_used_bytes },
		/* The time at safepoints, and safepointSyncTime, the time to reach them. */
		{ "sun.rt.safepoint", "Time", &data->safepoint_seconds },
		{ "sun.os.hrt.frequency", "", frequency },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(sums); i++)
		if (g_str_has_prefix(name, sums[i].prefix) &&
		    g_str_has_suffix(name, sums[i].suffix))
			return sums[i].sum;
	return NULL;
}

/* The entry->length bytes at @start are there. False if it is damaged. */
static bool take_entry(const char *start, const PerfDataEntry *entry, PerfData *data,
		       double *frequency)
{
	int64_t value;

	if (entry->name_offset >= entry->length || entry->value_offset >= entry->length ||
	    !memchr(start + entry->name_offset, '\0', entry->length - entry->name_offset))
		return false;

	const char *name = start + entry->name_offset, *bytes = start + entry->value_offset;
	if (g_str_equal(name, "sun.rt.jvmCapabilities") && (*bytes == '0' || *bytes == '1'))
		data->attach_capability = *bytes;

	double *sum = entry->type == 'J' ? find_sum(name, data, frequency) : NULL;
	if (!sum)
		return true;
	if (entry->length - entry->value_offset < sizeof(value))
		return false;
	memcpy(&value, bytes, sizeof(value));
	*sum = (isnan(*sum) ? 0 : *sum) + (double)value;
	return value >= 0;
}

static bool fail_damaged(GError **error)
{
	return fail(error, EINVAL,
		    "its file in " DIRECTORY_PREFIX
		    "USER is damaged; let nothing else write to it");
}

bool perf_data_parse(const char *bytes, size_t size, PerfData *data, GError **error)
{
	PerfDataHeader header = { 0 };
	double frequency = NAN;

	*data = (PerfData){ NAN, NAN, NAN, NAN, 0 };
	if (size >= sizeof(header))
		memcpy(&header, bytes, sizeof(header));
	/* The file is mapped before its header is filled in. */
	if (size >= sizeof(header) && !header.ready && !header.entries)
		return fail(error, EAGAIN, "it was still starting");
	if (memcmp(header.magic, "\xca\xfe\xc0\xc0", sizeof(header.magic)) != 0 ||
	    header.major != 2 || header.little_endian != (G_BYTE_ORDER == G_LITTLE_ENDIAN))
		return fail_damaged(error);
	if (!header.ready)
		return fail(error, EAGAIN, "it was still starting");

	size_t at = header.first_entry;
	for (uint32_t i = 0; i < header.entries; i++) {
		PerfDataEntry entry;

		if (at > size || size - at < sizeof(entry))
			return fail_damaged(error);
		memcpy(&entry, bytes + at, sizeof(entry));
		/* A counter that is being added is counted before it is filled in. */
		if (i == header.entries - 1 && (entry.length == 0 || entry.value_offset == 0))
			break;
		if (entry.length < sizeof(entry) || entry.length > size - at ||
		    !take_entry(bytes + at, &entry, data, &frequency))
			return fail_damaged(error);
		at += entry.length;
	}
	/* HotSpot adds this counter only once its agents and its flight recorder have started. */
	if (isnan(frequency))
		return fail(error, EAGAIN, "it was still starting");
	if (frequency <= 0)
		return fail_damaged(error);
	data->gc_pause_seconds /= frequency;
	data->safepoint_seconds /= frequency;
	return true;
}
