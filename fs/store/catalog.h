/* The daemon's in-memory list of the runs in the store. */
#pragma once
#include "fs/store/store.h"
#include "results/model/state.h"

/* Set on a run's directory by its first unlink, so that half a run never passes for a whole. */
#define MODE_REMOVING S_ISVTX

typedef struct job Job;

/* What the files `info` and `progress` say, checked. Texts may be NULL, and times 0. */
typedef struct {
	char *cpus, *series;
	/* Each may be NOT_MEASURED. */
	uint64_t done, planned;
	int64_t submitted_unix_us, ended_unix_us;
} RunDetails;

typedef struct {
	char *name;
	/* Rises in the order in which they became known. */
	uint64_t serial;
	uid_t uid;
	gid_t gid;
	ino_t inode;
	RunState state;
	/* Why its own `state` and `error` do not tell how it ended, or NULL if they do. */
	char *fault;
	/* Until it has ended. */
	Job *job;
	bool removing, gone;
	/* Use catalog_details(). */
	bool detailed;
	RunDetails details;
} RunEntry;

typedef struct {
	Store *store;
	GHashTable *by_name;
	/* Serial to RunEntry. */
	GTree *in_order;
	uint64_t serial;
	/* Rises whenever a run comes, goes or changes its state. */
	uint64_t generation;
	/* The store's mtime when it was last read to the end. */
	struct timespec scanned;
} Catalog;

/* Borrows @store, and reads it. Runs that are not over are left for the caller to recover. */
Catalog *catalog_new(Store *store);
/* Notices ended runs that were put into the store by hand, and any that were taken out. */
void catalog_refresh(Catalog *catalog);

/* The next three return a borrowed entry, or NULL. */
RunEntry *catalog_find(const Catalog *catalog, const char *name);
/* The first one whose serial is above @serial. */
RunEntry *catalog_after(const Catalog *catalog, uint64_t serial);
/* Reads the run @name in the store, and adds it. */
RunEntry *catalog_add(Catalog *catalog, const char *name);
void catalog_remove(Catalog *catalog, RunEntry *entry);

/* False for an ended run whose directory has been removed or replaced by hand. */
bool catalog_is_stored(const Catalog *catalog, const RunEntry *entry);
/* The state that the store gives. False if it gives none. */
bool catalog_stored_state(const Catalog *catalog, const RunEntry *entry, RunState *state);
/* One of its files. NULL, with errno set, on error. */
GString *catalog_read(const Catalog *catalog, const RunEntry *entry, const char *path,
		      size_t limit);
/* Read when first wanted, and again after a change of state. */
const RunDetails *catalog_details(const Catalog *catalog, RunEntry *entry);
/* The series of a run that is done, or NULL. Borrowed. */
const char *catalog_series(Catalog *catalog, RunEntry *entry);
/* Takes a copy of @fault, which may be NULL. */
void catalog_set_state(Catalog *catalog, RunEntry *entry, RunState state, const char *fault);
/* From now on it counts as failed, and is in no list of runs but the directory's. */
void catalog_set_removing(Catalog *catalog, RunEntry *entry);

RunEntry *run_entry_ref(RunEntry *entry);
/* Accepts NULL. */
void run_entry_unref(RunEntry *entry);

/* NOLINTBEGIN(bugprone-macro-parentheses): @entry is a name to declare */
#define catalog_foreach(entry, catalog)                          \
	for (RunEntry *entry = catalog_after(catalog, 0); entry; \
	     entry = catalog_after(catalog, entry->serial))
/* NOLINTEND(bugprone-macro-parentheses) */
