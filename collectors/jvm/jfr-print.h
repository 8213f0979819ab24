/* Reads a flight recording through the JDK's `jfr` program. */
#pragma once
#include "results/readers/jfr.h"

/* The most frames that a JVM can be told to record. */
#define JFR_STACK_DEPTH 2048

typedef struct {
	/* The recording. Its name ends in ".jfr". */
	int dir_fd;
	const char *name;
	/* Where the JVM's JDK is. If that is NULL or has no `jfr`, the PATH of @env is searched. */
	const char *java_home;
	char **env;
} JfrFile;

/* As jfr_read(). It blocks, so call it from a thread of its own. */
bool jfr_print(const JfrFile *file, const JfrQuery *query, StackTree *tree, JfrSummary *summary,
	       GError **error);
