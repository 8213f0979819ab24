/* Counts the times that a process of the run was stopped, or frozen, and went on afterwards. */
#pragma once
#include <sys/types.h>

typedef struct {
	unsigned of_supervisor, of_others;
	/* A sentence on the latest of the others, or NULL. Valid until the next pauses_note(). */
	const char *latest;
} Pauses;

/*
 * From now on, counts this process's own stops, and continues any launcher that is stopped.
 * A SIGCONT from @daemon, which may be 0, is taken for no stop.
 */
void pauses_listen(pid_t daemon);
/* Counts one of the others. */
void pauses_note(const char *subject, const char *predicate);
Pauses pauses_so_far(void);
