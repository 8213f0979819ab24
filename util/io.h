/* Descriptors, and files named relative to a directory descriptor. */
#pragma once
#include <fcntl.h>
#include <glib.h>
#include <stdbool.h>

/* Closes *@fd unless it is negative, and sets it to -1. Keeps errno. */
void close_if_open(int *fd);
#define auto_close __attribute__((cleanup(close_if_open)))

/* False, with errno set, unless every byte was written. */
bool io_write_all(int fd, const void *data, size_t size);
/* Reads to the end. NULL on error, which is EFBIG past @limit bytes. @label is for messages. */
GString *io_read_fd(int fd, const char *label, size_t limit, GError **error);
/* The same for a path. Opens without blocking, so a FIFO that has no writer reads as empty. */
GString *io_read_at(int dir_fd, const char *path, size_t limit, GError **error);
/* A one-value file of /proc or /sys, stripped of outer white space. NULL if it cannot be read. */
char *io_read_value(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Creates @path and its parents with mode 0755, less the umask, and opens it. -1 on error. */
int io_make_dir_at(int dir_fd, const char *path, GError **error);
/* Creates or truncates @path, and its parents if need be, with mode 0644. -1 on error. */
int io_create_at(int dir_fd, const char *path, GError **error);
/* Writes a whole file. A reader may see it half written: see io_replace_at(). */
bool io_write_at(int dir_fd, const char *path, const void *data, size_t size, GError **error);
/* Writes a hidden file beside @path, and renames it into place. */
bool io_replace_at(int dir_fd, const char *path, const void *data, size_t size, GError **error);
