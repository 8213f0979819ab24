/* A file that may be too large to render in memory: its text goes to disk as it grows. */
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef struct {
	/* Append to this, and call spool_drain() now and then. */
	GString *text;
	const char *path;
	int fd;
	GError *error;
} Spool;

/* Borrows @path. Any error, this one's too, is reported by spool_close(). */
Spool spool_open(int dir_fd, const char *path);
/* Cheap while there is little to write. */
void spool_drain(Spool *spool);
bool spool_close(Spool *spool, GError **error);
