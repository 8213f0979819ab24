#include "util/io.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/error.h"

void close_if_open(int *fd)
{
	int errnum = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = errnum;
}

bool io_write_all(int fd, const void *data, size_t size)
{
	const char *next = data;

	while (size > 0) {
		ssize_t written = write(fd, next, size);

		if (written < 0 && errno == EINTR)
			continue;
		if (written < 0)
			return false;
		next += written;
		size -= (size_t)written;
	}
	return true;
}

GString *io_read_fd(int fd, const char *label, size_t limit, GError **error)
{
	g_autoptr(GString) text = g_string_new(NULL);
	char chunk[16384];

	for (;;) {
		ssize_t size = read(fd, chunk, sizeof(chunk));

		if (size == 0)
			return g_steal_pointer(&text);
		if (size < 0 && errno == EINTR)
			continue;
		if (size < 0) {
			fail_errno(error, "cannot read %s", label);
			return NULL;
		}
		if ((size_t)size > limit - text->len) {
			fail(error, EFBIG, "%s is larger than the limit of %zu bytes", label,
			     limit);
			return NULL;
		}
		g_string_append_len(text, chunk, size);
	}
}

GString *io_read_at(int dir_fd, const char *path, size_t limit, GError **error)
{
	auto_close int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	if (fd < 0) {
		fail_errno(error, "cannot read %s", path);
		return NULL;
	}
	return io_read_fd(fd, path, limit, error);
}

char *io_read_value(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *path = g_strdup_vprintf(format, args);
	va_end(args);

	GString *text = io_read_at(AT_FDCWD, path, 1 << 20, NULL);
	return text ? g_strstrip(g_string_free(text, FALSE)) : NULL;
}

static bool make_dirs(int dir_fd, const char *path)
{
	if (mkdirat(dir_fd, path, 0755) == 0 || errno == EEXIST)
		return true;
	if (errno != ENOENT || !strchr(path, '/'))
		return false;

	g_autofree char *parent = g_path_get_dirname(path);
	if (strcmp(parent, path) == 0 || !make_dirs(dir_fd, parent))
		return false;
	return mkdirat(dir_fd, path, 0755) == 0 || errno == EEXIST;
}

int io_make_dir_at(int dir_fd, const char *path, GError **error)
{
	int fd = -1;

	if (make_dirs(dir_fd, path))
		fd = openat(dir_fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		fail_errno(error, "cannot create the directory %s", path);
	return fd;
}

int io_create_at(int dir_fd, const char *path, GError **error)
{
	const int flags = O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW;
	int fd = openat(dir_fd, path, flags, 0644);

	if (fd < 0 && errno == ENOENT) {
		g_autofree char *parent = g_path_get_dirname(path);

		if (make_dirs(dir_fd, parent))
			fd = openat(dir_fd, path, flags, 0644);
	}
	if (fd < 0)
		fail_errno(error, "cannot create %s", path);
	return fd;
}

bool io_write_at(int dir_fd, const char *path, const void *data, size_t size, GError **error)
{
	auto_close int fd = io_create_at(dir_fd, path, error);

	if (fd < 0)
		return false;
	return io_write_all(fd, data, size) || fail_errno(error, "cannot write %s", path);
}

bool io_replace_at(int dir_fd, const char *path, const void *data, size_t size, GError **error)
{
	g_autofree char *parent = g_path_get_dirname(path);
	g_autofree char *staged = g_build_filename(parent, ".staged", NULL);
	g_autoptr(GError) cause = NULL;

	if (io_write_at(dir_fd, staged, data, size, &cause) &&
	    renameat(dir_fd, staged, dir_fd, path) == 0)
		return true;

	int errnum = cause ? cause->code : errno;
	unlinkat(dir_fd, staged, 0);
	return fail(error, errnum, "cannot write %s: %s", path, g_strerror(errnum));
}
