/* perfmnt.conf. */
#pragma once
#include <sys/types.h>

#include "util/cpu-list.h"

#define NO_GROUP ((gid_t)-1)

typedef struct {
	gid_t writers, readers;
	bool confined;
	/* Whether root's daemon runs the BPF program for other users. */
	bool bpf;
	/* Whether the users of a shared mount may use `isolate`. */
	bool isolate;
	/* NULL for the default ones, and empty for none. */
	char **monitor_events;
	/* Empty for all. */
	CpuList monitor_cpus;
} Config;

/* An empty @text gives the defaults. Call config_clear() whatever the result. */
bool config_parse(Config *config, const char *text, size_t size, GError **error);
/* With a NULL @path, from the installed file if there is one. */
bool config_load(Config *config, const char *path, GError **error);
void config_clear(Config *config);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Config, config_clear)
