/*
 * The directory that holds the runs. Whatever lies inside a run belongs to its submitter, who may
 * have put anything there, so every path into one goes through store_open_at().
 */
#pragma once
#include <dirent.h>
#include <stdint.h>
#include <sys/stat.h>

#include "results/render/file-set.h"

#define ANY_OWNER ((uid_t)-1)

typedef struct {
	/* Absolute. */
	char *path;
	int fd;
	/* Holds the latest number, and the lock that keeps other daemons out. */
	int number_fd;
} Store;

/* Creates it if need be, and locks it. With @for_others, other users can pass through it. */
Store *store_open(const char *path, bool for_others, GError **error);
/* The same without the lock, for a process that adds runs while a daemon may do so too. */
Store *store_join(const char *path, GError **error);
/* Accepts NULL. */
void store_close(Store *store);
/* Fails if its path no longer leads to it. Commands are given paths in the store. */
bool store_check_path(const Store *store, GError **error);
/* Stores the next number, which no other process gets, and returns it. 0 on error. */
uint64_t store_take_number(Store *store, GError **error);
/* Whether anything at all has that name. */
bool store_has(const Store *store, const char *name);
/*
 * A run that a command writes, and no daemon supervises, is marked for as long as the @dir_fd of
 * the first call is open. A daemon leaves such a run alone.
 */
void store_mark_unsupervised(int dir_fd);
bool store_is_unsupervised(const Store *store, const char *name);
/* The run appears whole or not at all. @files has no directories. */
bool store_create_run(Store *store, const char *name, uid_t uid, gid_t gid, const FileSet *files,
		      GError **error);

/*
 * Opens a directory or a regular file of @owner's below @dir_fd, through no link or mount, and
 * without blocking. Anything else is ENOENT. -1, with errno set, on error.
 */
int store_open_at(int dir_fd, const char *path, int flags, uid_t owner, struct stat *st);
bool store_stat_at(int dir_fd, const char *path, uid_t owner, struct stat *st);
/* A whole file of at most @limit bytes. NULL, with errno set, on error. */
GString *store_read_at(int dir_fd, const char *path, uid_t owner, size_t limit);
/* Of a longer file, only the whole lines within @limit / 2 bytes of its start and of its end. */
GString *store_read_ends_at(int dir_fd, const char *path, uid_t owner, size_t limit);

/* Called with each name but "." and "..". Returns whether to go on. */
typedef bool StoreVisitor(void *data, int dir_fd, const struct dirent64 *item);
/* Visits a directory from @offset on, 0 being its start. False, with errno set, on error. */
bool store_list_at(int dir_fd, const char *path, uid_t owner, off_t offset, StoreVisitor *visit,
		   void *data);

/* Letters, digits and "._-", with no leading "." or "-". */
bool store_name_is_valid(const char *name);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_close)
