#include "runner/server/log-tail.h"

#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/error.h"
#include "util/io.h"

#define CHUNK_BYTES (64 << 10)
/* So that a log that grows faster than it is read cannot hold up the caller. */
#define CHUNKS_PER_POLL 256
#define LAST_BYTES 4096

struct log_tail {
	char *path;
	OutputLines *reader;
	void *data;
	int fd;
	off_t offset;
	/* The bytes before @offset. When the file no longer has them there, it was rewritten. */
	char last_bytes[LAST_BYTES];
	size_t last_bytes_size;
	/*
	 * A server that truncates its log may write the very same bytes again, between two polls.
	 * Only inotify tells that from `touch`. It is asked until the file has first changed.
	 */
	int inotify_fd;
	bool unchanged;
	Reader *lines;
};

static size_t read_last_bytes(const LogTail *tail, char *bytes)
{
	size_t wanted = MIN(tail->offset, LAST_BYTES);
	ssize_t size = pread(tail->fd, bytes, wanted, tail->offset - (off_t)wanted);

	return MAX(size, 0);
}

static void start_at(LogTail *tail, off_t offset)
{
	tail->offset = offset;
	tail->last_bytes_size = read_last_bytes(tail, tail->last_bytes);
	tail->unchanged = offset > 0;
	reader_free(tail->lines);
	tail->lines = reader_new_fed(OUTPUT_LINE_BYTES_MAX);
}

/* Keeps the file that it has, if there is none by that name. */
static bool open_by_name(LogTail *tail, bool at_end, GError **error)
{
	auto_close int fd = open(tail->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat info;

	if (fd < 0 && errno == ENOENT)
		return true;
	if (fd < 0 || fstat(fd, &info) < 0)
		return fail_errno(error, "cannot read the log %s", tail->path);
	if (!S_ISREG(info.st_mode))
		return fail(error, EINVAL, "the log %s is not a regular file", tail->path);
	close_if_open(&tail->fd);
	tail->fd = g_steal_fd(&fd);
	start_at(tail, at_end ? info.st_size : 0);
	return true;
}

LogTail *log_tail_new(const char *path, OutputLines *reader, void *data, GError **error)
{
	g_autoptr(LogTail) tail = g_new(LogTail, 1);

	*tail = (LogTail){
		.path = g_strdup(path),
		.reader = reader,
		.data = data,
		.fd = -1,
		.inotify_fd = -1,
	};
	if (!open_by_name(tail, true, error))
		return NULL;
	if (tail->unchanged) {
		tail->inotify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
		inotify_add_watch(tail->inotify_fd, path, IN_MODIFY);
	}
	return g_steal_pointer(&tail);
}

void log_tail_free(LogTail *tail)
{
	if (!tail)
		return;
	close_if_open(&tail->fd);
	close_if_open(&tail->inotify_fd);
	reader_free(tail->lines);
	g_free(tail->path);
	g_free(tail);
}

static bool was_written(const LogTail *tail)
{
	struct inotify_event event;

	return read(tail->inotify_fd, &event, sizeof(event)) > 0 && (event.mask & IN_MODIFY);
}

static bool was_rewritten(const LogTail *tail)
{
	char bytes[LAST_BYTES];
	struct stat info;

	/* In this order: an append has changed the size by the time that it is reported. */
	if (tail->unchanged && was_written(tail) && fstat(tail->fd, &info) == 0 &&
	    info.st_size <= tail->offset)
		return true;
	return read_last_bytes(tail, bytes) != tail->last_bytes_size ||
	       memcmp(bytes, tail->last_bytes, tail->last_bytes_size) != 0;
}

/* From the bytes that were read, as the file itself may have been rewritten since. */
static void advance(LogTail *tail, const char *bytes, size_t size)
{
	size_t added = MIN(size, LAST_BYTES);
	size_t kept = MIN(tail->last_bytes_size, LAST_BYTES - added);

	memmove(tail->last_bytes, tail->last_bytes + tail->last_bytes_size - kept, kept);
	memcpy(tail->last_bytes + kept, bytes + size - added, added);
	tail->last_bytes_size = kept + added;
	tail->offset += (off_t)size;
	tail->unchanged = false;
}

/* Whether it has reached the end. */
static bool read_new_lines(LogTail *tail)
{
	char bytes[CHUNK_BYTES];

	if (tail->fd < 0)
		return true;
	if (was_rewritten(tail))
		start_at(tail, 0);
	for (int i = 0; i < CHUNKS_PER_POLL; i++) {
		ssize_t size = pread(tail->fd, bytes, sizeof(bytes), tail->offset);

		if (size <= 0)
			return true;
		advance(tail, bytes, size);
		reader_feed(tail->lines, bytes, size);
		output_pass_lines(tail->lines, tail->reader, tail->data);
	}
	return false;
}

static bool name_has_moved(const LogTail *tail)
{
	struct stat named, held;

	return tail->fd < 0 || (stat(tail->path, &named) == 0 && fstat(tail->fd, &held) == 0 &&
				(named.st_ino != held.st_ino || named.st_dev != held.st_dev));
}

bool log_tail_poll(LogTail *tail, GError **error)
{
	/* Asked first, so that the old file's last lines are read after it was rotated. */
	bool moved = name_has_moved(tail);

	if (!read_new_lines(tail) || !moved)
		return true;
	if (!open_by_name(tail, false, error))
		return false;
	read_new_lines(tail);
	return true;
}

bool log_tail_found(const LogTail *tail)
{
	return tail->fd >= 0;
}
