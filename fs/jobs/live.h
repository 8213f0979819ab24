/* What a supervisor shows of its run without storing it. It is asked only when someone looks. */
#pragma once
#include "fs/jobs/waiters.h"
#include "fs/store/file-map.h"
#include "fs/worker/spawn.h"
#include "util/clock.h"

/* With the 150 ms for which a reader keeps a version, nothing is older than 250 ms. */
#define LIVE_FRESH_NS (100 * NS_PER_MS)

/* All zeros is one that has never been asked for. */
typedef struct {
	/* The latest answer, or NULL. */
	FileMap *files;
	uint64_t answered_ns;
	bool asked;
	/* The supervisor is busy or stopped, and nobody waits for it until it has answered. */
	bool overdue;
	unsigned deadline_source;
	Waiters waiters;
} Live;

/* The group that the top-level @name of a run belongs to, or GROUP_COUNT if it is only stored. */
ViewGroup live_group_of(const char *name);
/* NULL if @live is as fresh as it can be for a request made at @asked_ns, else where to wait. */
Waiters *live_refresh(Live *live, ViewGroup group, Worker *supervisor, uint64_t asked_ns);
/* Takes the files of a WIRE_VIEWS, if they were asked for. */
void live_receive(Live *live, GVariant *files);
/* Forgets everything, and wakes the waiters. */
void live_clear(Live *live);
