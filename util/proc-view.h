/* The world as another process sees it, perhaps from inside a container. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* Its number in its own pid namespace, and its effective user. False if it has gone. */
bool proc_view_identity(pid_t pid, pid_t *own_pid, uid_t *uid);
/* Its root directory, which stays usable after it has exited. -1, with errno set, on error. */
int proc_view_open_root(pid_t pid);
/* Opens the absolute @path below @root_fd, links included. -1, with errno set, on error. */
int proc_view_open(int root_fd, const char *path, int flags);
/* The environment that it started with, or an empty one. Release with g_strfreev(). */
char **proc_view_environment(pid_t pid);
