/* The daemon's side of `perfmnt worker`: a process with one user's rights, which it never trusts.
 */
#pragma once
#include "fs/worker/identity.h"
#include "fs/worker/wire.h"

/* Of a worker's text, the daemon keeps this much. */
#define WORKER_SENTENCE_BYTES_MAX 2000

typedef struct worker Worker;

/* They become WORKER_DIR_FD, WORKER_EXTRA_FD and WORKER_KEEPER_FD. Each may be -1. */
typedef struct {
	int dir_fd, extra_fd, keeper_fd;
} RunDescriptors;

/* Neither is called after worker_dismiss(). @message may be NULL. */
typedef struct {
	void (*message)(void *data, WireKind kind, GVariant *body);
	/* After its last message; the worker is then freed. @how is as in "exited with status 1".
	 */
	void (*gone)(void *data, const char *how);
} WorkerEvents;

/*
 * Opens the programs, which a submitter may be unable to reach by their paths, and raises this
 * process's limit on descriptors. Workers get the old limit.
 */
bool workers_prepare(GError **error);

/* @run may be NULL. NULL on error. */
Worker *worker_start(const char *role, const Identity *identity, const RunDescriptors *run,
		     const WorkerEvents *events, void *data, GError **error);
void worker_send(Worker *worker, WireKind kind, GVariant *body);
/*
 * Kills the worker after @seconds, unless this is called again first. 0 removes the deadline. The
 * time that it waits for a CPU is added, up to five times as much, as the machine may be busy.
 */
void worker_set_deadline(Worker *worker, unsigned seconds);
void worker_signal(Worker *worker, int signal);
/* Kills it, and frees it once it has gone. */
void worker_dismiss(Worker *worker);

/* One line of valid UTF-8, of bounded length, from a worker's @text. The caller frees it. */
char *worker_sentence(const char *text);
