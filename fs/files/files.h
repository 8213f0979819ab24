/* The files and directories of the mount. Each *_lookup() is like a NodeType's lookup. */
#pragma once
#include "fs/fuse/node.h"
#include "fs/worker/identity.h"

Node *top_new(const DaemonState *daemon);

int ctl_lookup(Call *call, Node **child);
int runs_lookup(Call *call, Node **child);
int latest_lookup(Call *call, Node **child);
int series_lookup(Call *call, Node **child);
int last_lookup(Call *call, Node **child);
/* What `last` names after a refusal. */
#define REFUSAL_NAME ".refused"
int refusal_lookup(Call *call, Node **child);
/* `counters` and `cpu`. */
int machine_lookup(Call *call, Node **child);

/* In `runs`. */
int run_dir_lookup(Call *call, RunEntry *entry, Node **child);
/* In a run's directory. */
int run_wait_lookup(Call *call, Node **child);
int run_ctl_lookup(Call *call, Node **child);
/* The number of open handles on the `wait` of any run. */
unsigned run_wait_handles(void);

/* Each is a Rendered's `render`. */
int index_render(Call *call, GString *out);
int events_render(Call *call, GString *out);
int metrics_render(Call *call, GString *out);

/* Starts the machine-wide counts, and logs what cannot be counted. */
void machine_start(const Config *config);
/* Of Count: the counts so far. Borrowed. */
const GArray *machine_counts(const Call *call);
/* NULL if every live run's views are as fresh as they can be, else where to wait. */
Waiters *index_refresh_views(const Call *call);

/* A `stat` for a node that never changes. */
int stat_constant(Call *call, Node *node, Attributes *attributes);
/* Lists each series that has a run that is done, as a file of that @type. */
int list_series(Call *call, Listing *listing, mode_t type);
/* Gives a directory the mode and group that keep out all who may not read the runs of @owner. */
void restrict_to_readers(const DaemonState *daemon, uid_t owner, struct stat *st);
/* A user can trace their worker, so it must have no more rights than the process that asks. */
bool check_may_start_worker(const Call *call, Identity *identity, GError **error);
