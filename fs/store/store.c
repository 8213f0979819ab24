#include "fs/store/store.h"

#include <inttypes.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/error.h"
#include "util/io.h"

/* No run's name starts with a dot. */
#define NUMBER_FILE ".number"
#define STAGING_DIR ".staging"
#define LOCK_WAIT_NS NS_PER_S

static int open_beneath(int dir_fd, const char *path, int flags)
{
	struct open_how how = {
		.flags = flags | O_CLOEXEC | (flags & O_PATH ? 0 : O_NONBLOCK | O_NOCTTY),
		.resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV,
	};

	return (int)syscall(SYS_openat2, dir_fd, path, &how, sizeof(how));
}

int store_open_at(int dir_fd, const char *path, int flags, uid_t owner, struct stat *st)
{
	auto_close int fd = open_beneath(dir_fd, path, flags);

	if (fd < 0 && errno != ELOOP && errno != EXDEV && errno != ENXIO && errno != ENOTDIR)
		return -1;
	if (fd >= 0 && fstat(fd, st) == 0 && (S_ISDIR(st->st_mode) || S_ISREG(st->st_mode)) &&
	    (owner == ANY_OWNER || st->st_uid == owner))
		return g_steal_fd(&fd);
	errno = ENOENT;
	return -1;
}

bool store_stat_at(int dir_fd, const char *path, uid_t owner, struct stat *st)
{
	auto_close int fd = store_open_at(dir_fd, path, O_PATH, owner, st);

	return fd >= 0;
}

static GString *read_part(int fd, off_t offset, size_t bytes)
{
	g_autoptr(GString) text = g_string_set_size(g_string_new(NULL), bytes);
	ssize_t size = pread(fd, text->str, text->len, offset);

	return size < 0 ? NULL : g_string_truncate(g_steal_pointer(&text), size);
}

GString *store_read_at(int dir_fd, const char *path, uid_t owner, size_t limit)
{
	struct stat st;
	auto_close int fd = store_open_at(dir_fd, path, O_RDONLY, owner, &st);

	if (fd < 0)
		return NULL;
	if ((uint64_t)st.st_size > limit) {
		errno = EFBIG;
		return NULL;
	}
	return read_part(fd, 0, st.st_size);
}

GString *store_read_ends_at(int dir_fd, const char *path, uid_t owner, size_t limit)
{
	struct stat st;
	auto_close int fd = store_open_at(dir_fd, path, O_RDONLY, owner, &st);

	if (fd < 0)
		return NULL;
	if ((uint64_t)st.st_size <= limit)
		return read_part(fd, 0, st.st_size);

	g_autoptr(GString) head = read_part(fd, 0, limit / 2);
	g_autoptr(GString) tail = read_part(fd, st.st_size - (off_t)(limit / 2), limit / 2);
	if (!head || !tail)
		return NULL;

	const char *head_end = strrchr(head->str, '\n'), *tail_start = strchr(tail->str, '\n');
	g_string_truncate(head, head_end ? head_end + 1 - head->str : 0);
	return g_string_append(g_steal_pointer(&head), tail_start ? tail_start + 1 : "");
}

bool store_list_at(int dir_fd, const char *path, uid_t owner, off_t offset, StoreVisitor *visit,
		   void *data)
{
	_Alignas(struct dirent64) char batch[8192];
	struct stat st;
	auto_close int fd = store_open_at(dir_fd, path, O_RDONLY | O_DIRECTORY, owner, &st);
	ssize_t size;

	if (fd < 0 || (offset != 0 && lseek(fd, offset, SEEK_SET) < 0))
		return false;
	while ((size = getdents64(fd, batch, sizeof(batch))) > 0) {
		for (ssize_t at = 0; at < size;) {
			const struct dirent64 *item = (const void *)(batch + at);

			at += item->d_reclen;
			if (!g_str_equal(item->d_name, ".") && !g_str_equal(item->d_name, "..") &&
			    !visit(data, fd, item))
				return true;
		}
	}
	return size == 0;
}

bool store_name_is_valid(const char *name)
{
	size_t length = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-");

	return length > 0 && length <= NAME_MAX && !name[length] && *name != '.' && *name != '-';
}

static bool open_directory(Store *store, const char *path, bool for_others, GError **error)
{
	g_autofree char *parent = g_path_get_dirname(path);
	struct stat st;

	if (g_mkdir_with_parents(parent, 0755) < 0 || (mkdir(path, 0711) < 0 && errno != EEXIST))
		return fail(error, errno, "cannot create the store %s: %s; choose one with --store",
			    path, g_strerror(errno));
	store->path = realpath(path, NULL);
	store->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (!store->path || store->fd < 0 || fstat(store->fd, &st) < 0)
		return fail_errno(error, "cannot open the store %s", path);
	if (st.st_uid != geteuid())
		return fail(error, EPERM,
			    "the store %s belongs to another user; choose one with --store", path);
	/* Whoever can write there can rename other users' runs, and swap a new one for a link. */
	if (st.st_mode & (geteuid() == 0 ? S_IWGRP | S_IWOTH : S_IWOTH))
		return fail(error, EPERM, "others can write to the store %s; chmod go-w it", path);
	if (for_others && (st.st_mode & 011) != 011 && fchmod(store->fd, st.st_mode | 011) < 0)
		return fail_errno(error, "cannot let other users through the store %s", path);
	store->number_fd =
		openat(store->fd, NUMBER_FILE, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	return store->number_fd >= 0 || fail_errno(error, "cannot write to the store %s", path);
}

static bool keep_highest_number(void *data, G_GNUC_UNUSED int dir_fd, const struct dirent64 *item)
{
	const char *name = item->d_name;
	const char *dash = strrchr(name, '-');
	uint64_t *highest = data, number;

	if (g_ascii_string_to_unsigned(dash ? dash + 1 : name, 10, 0, UINT32_MAX, &number, NULL))
		*highest = MAX(*highest, number);
	return true;
}

static uint64_t read_number(const Store *store)
{
	char text[32] = "";
	uint64_t number = 0;

	if (pread(store->number_fd, text, sizeof(text) - 1, 0) <= 0 ||
	    !g_ascii_string_to_unsigned(g_strchomp(text), 10, 0, INT64_MAX, &number, NULL))
		store_list_at(store->fd, ".", ANY_OWNER, 0, keep_highest_number, &number);
	return number;
}

/* Always the same size and in place, so that it works on a full disk. */
static bool write_number(const Store *store, uint64_t number)
{
	char text[32];
	int size = snprintf(text, sizeof(text), "%020" PRIu64 "\n", number);

	return pwrite(store->number_fd, text, size, 0) == size;
}

/* Waits only a moment: enough for a number to be taken, or for a killed daemon to go. */
static bool take_lock(int fd)
{
	uint64_t deadline_ns = clock_now_ns() + LOCK_WAIT_NS;

	while (flock(fd, LOCK_EX | LOCK_NB) < 0) {
		if (errno != EWOULDBLOCK || clock_now_ns() > deadline_ns)
			return false;
		g_usleep(5000);
	}
	return true;
}

static bool lock_for_daemon(const Store *store, GError **error)
{
	struct stat st;

	if (!store_stat_at(store->fd, ".", ANY_OWNER, &st))
		return fail(error, errno,
			    "cannot use openat2: %s; the mount needs Linux 5.6, and perfmnt run "
			    "does not",
			    g_strerror(errno));
	if (take_lock(store->number_fd))
		return true;
	if (errno != EWOULDBLOCK)
		return fail_errno(error, "cannot lock the store %s", store->path);
	return fail(error, EBUSY,
		    "another perfmnt uses the store %s; unmount it, or choose another with --store",
		    store->path);
}

static Store *store_new(const char *path, bool for_others, GError **error)
{
	g_autoptr(Store) store = g_new(Store, 1);

	*store = (Store){ .fd = -1, .number_fd = -1 };
	if (!open_directory(store, path, for_others, error))
		return NULL;
	/* Counted later, a run that is named jdk-17 would pass for number 17. */
	if (lseek(store->number_fd, 0, SEEK_END) == 0) {
		take_lock(store->fd);
		write_number(store, read_number(store));
		flock(store->fd, LOCK_UN);
	}
	return g_steal_pointer(&store);
}

Store *store_open(const char *path, bool for_others, GError **error)
{
	g_autoptr(Store) store = store_new(path, for_others, error);

	return store && lock_for_daemon(store, error) ? g_steal_pointer(&store) : NULL;
}

Store *store_join(const char *path, GError **error)
{
	return store_new(path, false, error);
}

void store_close(Store *store)
{
	if (!store)
		return;
	close_if_open(&store->number_fd);
	close_if_open(&store->fd);
	free(store->path);
	g_free(store);
}

bool store_check_path(const Store *store, GError **error)
{
	struct stat held, named;

	if (fstat(store->fd, &held) < 0)
		return fail_errno(error, "cannot reach the store %s", store->path);
	if (held.st_nlink == 0)
		return fail(error, ENOENT,
			    "the store %s has been removed; unmount perfmnt, and mount it again",
			    store->path);
	if (stat(store->path, &named) == 0 && named.st_dev == held.st_dev &&
	    named.st_ino == held.st_ino)
		return true;
	return fail(error, ENOENT,
		    "the store is no longer at %s; move it back, or unmount perfmnt and mount it "
		    "with --store and the new place",
		    store->path);
}

/* Without the lock two runs could get one number, but creating a run never replaces another. */
uint64_t store_take_number(Store *store, GError **error)
{
	take_lock(store->fd);

	uint64_t number = read_number(store) + 1;
	bool written = write_number(store, number) ||
		       fail_errno(error, "cannot write to the store %s", store->path);

	flock(store->fd, LOCK_UN);
	return written ? number : 0;
}

bool store_has(const Store *store, const char *name)
{
	auto_close int fd = open_beneath(store->fd, name, O_PATH);

	return fd >= 0 || errno == ELOOP || errno == EXDEV;
}

/* This kind of lock is apart from the flock() that every writer holds, and can be asked about. */
void store_mark_unsupervised(int dir_fd)
{
	fcntl(dir_fd, F_OFD_SETLK, &(struct flock){ .l_type = F_RDLCK });
}

bool store_is_unsupervised(const Store *store, const char *name)
{
	auto_close int fd = open_beneath(store->fd, name, O_RDONLY | O_DIRECTORY);
	struct flock lock = { .l_type = F_WRLCK };

	return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

static bool unlink_visited(G_GNUC_UNUSED void *data, int dir_fd, const struct dirent64 *item)
{
	unlinkat(dir_fd, item->d_name, 0);
	return true;
}

static void remove_staging(const Store *store)
{
	if (store_list_at(store->fd, STAGING_DIR, ANY_OWNER, 0, unlink_visited, NULL))
		unlinkat(store->fd, STAGING_DIR, AT_REMOVEDIR);
}

static bool set_owner(int fd, uid_t uid, gid_t gid)
{
	return geteuid() != 0 || fchown(fd, uid, gid) == 0;
}

/* The directory changes hands last, when the daemon has no more to do in it. */
static bool stage_run(const Store *store, const char *name, uid_t uid, gid_t gid,
		      const FileSet *files)
{
	if (mkdirat(store->fd, STAGING_DIR, 0700) < 0)
		return false;

	auto_close int dir_fd = open_beneath(store->fd, STAGING_DIR, O_RDONLY | O_DIRECTORY);
	if (dir_fd < 0)
		return false;
	for (unsigned i = 0; i < files->len; i++) {
		const RenderedFile *file = files->pdata[i];
		auto_close int fd =
			openat(dir_fd, file->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);

		if (fd < 0 || !io_write_all(fd, file->text->str, file->text->len) ||
		    !set_owner(fd, uid, gid))
			return false;
	}
	/* An empty directory may be a run that is just starting. NFS does not know the flag. */
	if (renameat2(store->fd, STAGING_DIR, store->fd, name, RENAME_NOREPLACE) < 0 &&
	    (errno != EINVAL || renameat(store->fd, STAGING_DIR, store->fd, name) < 0))
		return false;
	if (set_owner(dir_fd, uid, gid))
		return true;

	int errnum = errno;
	renameat(store->fd, name, store->fd, STAGING_DIR);
	errno = errnum;
	return false;
}

bool store_create_run(Store *store, const char *name, uid_t uid, gid_t gid, const FileSet *files,
		      GError **error)
{
	/* A daemon that was killed may have left one. */
	remove_staging(store);
	if (stage_run(store, name, uid, gid, files))
		return true;
	fail_errno(error, "cannot create the run in the store %s", store->path);
	remove_staging(store);
	return false;
}
