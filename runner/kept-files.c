#include "runner/kept-files.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/error.h"
#include "util/io.h"
#include "util/units.h"

#define DEPTH_MAX 64

typedef struct {
	unsigned iteration;
	Warnings *warnings;
	uint64_t bytes, entries;
	unsigned depth;
} Seal;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

static Label own_path(unsigned iteration)
{
	Label path;

	g_snprintf(path.text, sizeof(path.text), "iterations/%u/files", iteration);
	return path;
}

/* The iterations of a duet have numbers that follow each other, so each gets its own. */
static Label shared_path(unsigned iteration)
{
	Label path;

	g_snprintf(path.text, sizeof(path.text), SCRATCH_PATH "/files.%u", iteration % DUET_MAX);
	return path;
}

static DIR *open_dir(int parent_fd, const char *name)
{
	const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
	int fd = openat(parent_fd, name, flags);

	if (fd < 0 && errno == EACCES && fchmodat(parent_fd, name, 0755, 0) == 0)
		fd = openat(parent_fd, name, flags);
	return fd < 0 ? NULL : fdopendir(fd);
}

static const char *next_name(DIR *dir)
{
	for (const struct dirent *entry; dir && (entry = readdir(dir));)
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			return entry->d_name;
	return NULL;
}

void kept_files_remove_tree(int parent_fd, const char *name)
{
	if (unlinkat(parent_fd, name, 0) == 0 || errno != EISDIR)
		return;

	g_autoptr(DIR) dir = open_dir(parent_fd, name);
	if (!dir)
		return;
	fchmod(dirfd(dir), 0755);
	for (const char *child; (child = next_name(dir));)
		kept_files_remove_tree(dirfd(dir), child);
	unlinkat(parent_fd, name, AT_REMOVEDIR);
}

char *kept_files_open(const RunPlace *place, unsigned iteration, bool kept, GError **error)
{
	Label path = kept ? own_path(iteration) : shared_path(iteration);

	if (kept || faccessat(place->dir_fd, path.text, F_OK, 0) < 0) {
		auto_close int fd = io_make_dir_at(place->dir_fd, path.text, error);

		if (fd < 0)
			return NULL;
	}
	return g_build_filename(place->path, path.text, NULL);
}

bool kept_files_release_shared(const RunPlace *place, unsigned iteration, bool keep, GError **error)
{

	g_autoptr(DIR) shared = open_dir(place->dir_fd, shared_path(iteration).text);

	if (!next_name(shared))
		return true;
	if (!keep) {
		kept_files_remove_tree(place->dir_fd, shared_path(iteration).text);
		return true;
	}

	Label path = own_path(iteration);
	auto_close int fd = io_make_dir_at(place->dir_fd, path.text, error);
	return fd >= 0 && (renameat(place->dir_fd, shared_path(iteration).text, place->dir_fd,
				    path.text) == 0 ||
			   fail_errno(error, "cannot keep %s", path.text));
}

void kept_files_remove_shared(int run_dir_fd)
{
	kept_files_remove_tree(run_dir_fd, SCRATCH_PATH);
}

/* A file with another name elsewhere could change, and its mode is not ours to set. */
static bool replace_by_copy(int dir_fd, const char *name)
{
	auto_close int from = openat(dir_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	auto_close int to =
		from >= 0 && unlinkat(dir_fd, name, 0) == 0 ? io_create_at(dir_fd, name, NULL) : -1;
	ssize_t copied = -1;

	while (to >= 0 && (copied = sendfile(to, from, NULL, 1 << 30)) > 0)
		;
	return copied == 0;
}

static bool seal_entry(Seal *seal, int dir_fd, const char *name, GError **error);

static bool seal_dir(Seal *seal, int parent_fd, const char *name, GError **error)
{
	g_autoptr(DIR) dir = seal->depth < DEPTH_MAX ? open_dir(parent_fd, name) : NULL;
	bool sealed = true;

	if (seal->depth == DEPTH_MAX)
		return fail(error, EFBIG,
			    "files/ is past the limit of %d levels; archive its contents",
			    DEPTH_MAX);
	if (!dir)
		return fail_errno(error, "cannot read %s in files/", name);
	fchmod(dirfd(dir), 0755);
	seal->depth++;
	for (const char *child; sealed && (child = next_name(dir));)
		sealed = seal_entry(seal, dirfd(dir), child, error);
	seal->depth--;
	return sealed;
}

static bool seal_entry(Seal *seal, int dir_fd, const char *name, GError **error)
{
	struct stat status;

	if (fstatat(dir_fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return true;
	seal->entries++;
	if (S_ISDIR(status.st_mode))
		return seal_dir(seal, dir_fd, name, error);
	if (!S_ISREG(status.st_mode)) {
		warnings_add(
			seal->warnings, "files", seal->iteration,
			"\"%s\" was dropped from files/, which keeps no links, pipes or sockets; "
			"put a copy there",
			name);
		return unlinkat(dir_fd, name, 0) == 0 ||
		       fail_errno(error, "cannot remove %s in files/", name);
	}
	seal->bytes += status.st_size;
	if (status.st_nlink > 1 || status.st_uid != geteuid())
		return replace_by_copy(dir_fd, name) ||
		       fail_errno(error, "cannot copy %s in files/", name);
	return fchmodat(dir_fd, name, 0644, 0) == 0 ||
	       fail_errno(error, "cannot set the mode of %s in files/", name);
}

bool kept_files_seal(int run_dir_fd, unsigned iteration, uint64_t limit_bytes, Warnings *warnings,
		     GError **error)
{
	Seal seal = { .iteration = iteration, .warnings = warnings };

	if (!seal_entry(&seal, run_dir_fd, own_path(iteration).text, error))
		return false;
	if (seal.entries > FILES_ENTRIES_MAX + 1)
		return fail(error, EFBIG,
			    "files/ is past the limit of %d entries; archive its contents",
			    FILES_ENTRIES_MAX);
	return seal.bytes <= limit_bytes ||
	       fail(error, EFBIG, "files/ holds %s, past the limit of %s; raise \"files-limit\"",
		    units_bytes((double)seal.bytes).text, units_bytes((double)limit_bytes).text);
}

void kept_files_recover(int run_dir_fd)
{
	g_autoptr(DIR) iterations = open_dir(run_dir_fd, "iterations");
	g_autoptr(Warnings) ignored = warnings_new();
	uint64_t number;

	kept_files_remove_shared(run_dir_fd);
	for (const char *name; (name = next_name(iterations));)
		if (units_parse_count(name, 1, UINT_MAX, &number, NULL))
			kept_files_seal(run_dir_fd, number, UINT64_MAX, ignored, NULL);
}
