/* The daemon: mounts, serves until it is told to stop, and ends its runs. Run it only once. */
#pragma once
#include "fs/config.h"

typedef struct {
	/* From mount_point_resolve(). */
	const char *dir, *store;
	const Config *config;
	bool shared;
	/* Who may submit beside root and the writers: the mounter, or the caller of sudo. */
	uid_t served_uid;
	/* Whether to log to a file in the store, rather than to standard error. */
	bool log_to_store;
	/* Called once the mount answers, and what an earlier daemon left has been recovered. */
	void (*ready)(void *data);
	void *data;
} DaemonOptions;

/* Fails only before `ready`. The caller exits afterwards, which is what ends the connection. */
bool daemon_run(const DaemonOptions *options, GError **error);
