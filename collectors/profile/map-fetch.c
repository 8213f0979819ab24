#include "collectors/profile/map-fetch.h"

#include <sys/stat.h>

#include "collectors/jvm/jvm.h"
#include "collectors/profile/unix-time.h"
#include "util/background.h"
#include "util/error.h"
#include "util/io.h"
#include "util/proc-view.h"

static int open_map(const Program *program, const char *path)
{
	return proc_view_open(program->root->fd, path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW);
}

static void request_map(MapFetch *fetch, const char *path)
{
	const ProfileOptions *options = fetch->options;
	auto_close int before = open_map(fetch->program, path);

	if (!options->write_map)
		fetch->created = jvm_write_perf_map(fetch->program->pid, &fetch->request_error) &&
				 before < 0;
	else if (!options->write_map(options->write_map_data, fetch->program->pid))
		fail(&fetch->request_error, EIO, "the `symbols` command failed");
}

static bool read_map(MapFetch *fetch, const char *path, GError **error)
{
	auto_close int fd = open_map(fetch->program, path);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return fail_errno(error, "cannot read %s", path);
	if (!S_ISREG(status.st_mode))
		return fail(error, EINVAL, "%s is not a plain file; remove it", path);

	fetch->modified_unix_ns = timespec_to_ns(status.st_mtim);
	if (!program_may_have_written(fetch->program, status.st_uid, fetch->modified_unix_ns))
		return fail(
			error, ESTALE,
			"%s is stale: it is older than the process, or another user's; remove it",
			path);
	if (fetch->modified_unix_ns <= fetch->newer_than_unix_ns)
		return true;

	GString *text = io_read_fd(fd, path, PERF_MAP_BYTES_MAX, error);
	fetch->map = text ? perf_map_parse(text) : NULL;
	return text;
}

static void *run(void *data)
{
	MapFetch *fetch = data;
	g_autofree char *path = program_map_path(fetch->program);

	if (fetch->request)
		request_map(fetch, path);
	read_map(fetch, path, &fetch->read_error);
	fetch->ended_ns = clock_now_ns();
	g_atomic_int_set(&fetch->done, 1);
	return NULL;
}

void map_fetch_start(MapFetch *fetch)
{
	fetch->began_ns = clock_now_ns();
	fetch->thread = background_start("perf-map", run, fetch);
}

bool map_fetch_done(MapFetch *fetch)
{
	if (!g_atomic_int_get(&fetch->done))
		return false;
	g_clear_pointer(&fetch->thread, g_thread_join);
	return true;
}

void map_fetch_clear(MapFetch *fetch)
{
	perf_map_free(fetch->map);
	g_clear_error(&fetch->request_error);
	g_clear_error(&fetch->read_error);
	*fetch = (MapFetch){ 0 };
}
