/* A process's root directory, held so that its files can be read after it has exited. */
#pragma once
#include <glib.h>
#include <sys/types.h>

typedef struct {
	/* For proc_view_open(). */
	int fd;
} Root;

/* NULL if @pid has gone or is closed to this user. */
Root *root_open(pid_t pid);
/* Ours. */
Root *root_of_host(void);
Root *root_ref(Root *root);
/* Accepts NULL. */
void root_unref(Root *root);
