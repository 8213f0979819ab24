/* The user's store, and the runs that a command line names. Nothing here needs a daemon. */
#pragma once
#include <sys/types.h>

#include "results/model/run-data.h"

/* The row of a command's options that sets the char *@variable. */
#define STORE_OPTION(variable)                                                 \
	{                                                                      \
		"store", 0, 0, G_OPTION_ARG_FILENAME, &(variable),             \
			"Where runs are kept, if not in your own store", "DIR" \
	}

typedef struct {
	char *name;
	uid_t owner;
	/* Its `info`, or the start of a very long one. */
	Pairs *info;
	/* As from g_get_real_time(). */
	int64_t submitted_unix_us;
} ListedRun;

/* A copy of @given; if that is NULL, $PERFMNT_STORE or the user's own. */
char *lookup_store(const char *given);
/* Of ListedRun, newest last. A @store that does not exist yet has none. NULL on error. */
GPtrArray *lookup_list(const char *store, GError **error);
/* The first few kilobytes of a file in the run @name, or "". The caller owns them. */
char *lookup_peek(const char *store, const char *name, const char *file);

/*
 * The directory that @run means: itself, else that name in the store, else for "last" or NULL the
 * user's latest run. @store is as for lookup_store(). The caller owns the result. NULL on error.
 */
char *lookup_run(const char *run, const char *store, GError **error);
/* Reads the run in the directory @path. NULL on error. */
RunData *lookup_load(const char *path, GError **error);
/*
 * Of RunData: the @runs, which end with NULL, each labelled as it was named. The shards of a suite
 * become one run. NULL on error.
 */
GPtrArray *lookup_load_all(char **runs, const char *store, GError **error);
