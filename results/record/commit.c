#include "results/record/commit.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "results/tables/columns.h"
#include "util/error.h"
#include "util/io.h"

#define SPARE ".spare"
/* Enough for all the results of a small run, where each file takes a block of its own. */
#define SPARE_BYTES (256 << 10)

static bool reserve(int dir_fd, const char *path, off_t size, GError **error)
{
	auto_close int fd = io_create_at(dir_fd, path, error);

	if (fd < 0)
		return false;
	errno = posix_fallocate(fd, 0, size);
	return errno == 0 || fail_errno(error, "cannot set aside room for the run's end");
}

bool commit_reserve(int dir_fd, GError **error)
{
	return reserve(dir_fd, ".state", 16, error) &&
	       reserve(dir_fd, ".error", ERROR_BYTES_MAX + 1, error) &&
	       reserve(dir_fd, SPARE, SPARE_BYTES, error);
}

void commit_release_spare(int dir_fd)
{
	unlinkat(dir_fd, SPARE, 0);
}

/* Some file systems have no sync, and say so. */
static bool sync_fd(int fd)
{
	return fdatasync(fd) == 0 || errno == EINVAL || errno == EROFS || errno == ENOTSUP;
}

/*
 * syncfs() would wait for all that the benchmark wrote too, and each fdatasync() waits for the
 * disk's cache. So the files are written out side by side, and only those that the results can be
 * derived from again are synced. A file system with a journal commits the others along with them.
 */
bool commit_sync(int dir_fd, GError **error)
{
	const struct {
		const char *path;
		bool vital;
	} files[] = {
		{ "format", false },
		{ "spec.ini", false },
		{ "host", false },
		{ "warnings", false },
		{ "summary", false },
		{ "results.json", false },
		{ table_path(TABLE_PULSES), false },
		{ table_path(TABLE_VARIANTS), false },
		{ table_path(TABLE_ITERATIONS), true },
		{ table_path(TABLE_SAMPLES), true },
		{ "info", true },
	};
	int fds[G_N_ELEMENTS(files)];
	bool synced = true;

	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		fds[i] = openat(dir_fd, files[i].path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		if (fds[i] >= 0)
			sync_file_range(fds[i], 0, 0, SYNC_FILE_RANGE_WRITE);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		if (fds[i] >= 0 && !files[i].vital)
			sync_file_range(fds[i], 0, 0, SYNC_FILE_RANGE_WAIT_AFTER);
		else if (fds[i] >= 0 && synced && !sync_fd(fds[i]))
			synced = fail_errno(error, "cannot write %s to the disk", files[i].path);
		close_if_open(&fds[i]);
	}
	return synced;
}

/* Writes over the blocks that were set aside: freeing them first would let others take them. */
static bool commit_line(int dir_fd, const char *path, const char *line, GError **error)
{
	g_autofree char *staged = g_strconcat(".", path, NULL);
	g_autofree char *text = g_strconcat(line, *line ? "\n" : "", NULL);
	size_t size = strlen(text);
	auto_close int fd =
		openat(dir_fd, staged, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0644);

	if (fd >= 0 && io_write_all(fd, text, size) && ftruncate(fd, (off_t)size) == 0 &&
	    (size == 0 || sync_fd(fd)) && renameat(dir_fd, staged, dir_fd, path) == 0)
		return true;
	fail_errno(error, "cannot write %s", path);
	unlinkat(dir_fd, staged, 0);
	return false;
}

bool commit_state(int dir_fd, RunState state, const char *reason, int64_t ended_unix_us,
		  GError **error)
{
	const struct timespec ended = { ended_unix_us / G_USEC_PER_SEC,
					ended_unix_us % G_USEC_PER_SEC * 1000 };
	/* A run that cannot say why must end all the same. */
	bool explained = commit_line(dir_fd, "error", reason, error);

	if (!commit_line(dir_fd, "state", state_name(state), explained ? error : NULL))
		return false;
	utimensat(dir_fd, ".", (const struct timespec[]){ ended, ended }, 0);
	return explained;
}
