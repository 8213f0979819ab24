/* The daemon's state apart from FUSE: the store, the runs, and their users. */
#pragma once
#include "fs/config.h"
#include "fs/jobs/queue.h"
#include "fs/store/catalog.h"
#include "fs/worker/identity.h"

typedef struct {
	uid_t uid;
	/* Use user_name(). */
	char *name;
	/* Why the latest spec was refused, or NULL. */
	char *refusal;
	/* The one before, for a reader who followed `last` just before it moved on. Or NULL. */
	char *earlier_refusal;
	/* Use user_last_run(). */
	RunEntry *last;
	bool last_known;

	/* The user's current use of each limited resource. */
	unsigned handles, queued, observing, recovering;
	size_t queued_bytes, version_bytes;
} User;

typedef struct {
	const Config *config;
	bool shared;
	/* The one who may submit beside root and the writers: the owner, or who called sudo. */
	uid_t served_uid;
	/* The daemon's affinity when it started. */
	CpuList allowed;

	Catalog *catalog;
	Queue *queue;
	/* Of Job: every run that has not ended, or whose worker has not. */
	GQueue jobs;
	GHashTable *users;
	bool stopping;
} DaemonState;

/* Made when first wanted, and kept. */
User *daemon_user(DaemonState *daemon, uid_t uid);
/* EACCES unless @identity may submit. */
bool daemon_check_writer(const DaemonState *daemon, const Identity *identity, GError **error);
/* EPERM unless thread @tid is @identity, and may have a run started for it. */
bool daemon_check_process(const DaemonState *daemon, const Identity *identity, pid_t tid,
			  GError **error);

/* The login name, or else the number. Borrowed. */
const char *user_name(User *user);
/* The run of the latest submission, or NULL if that was refused or has been removed. Borrowed. */
RunEntry *user_last_run(DaemonState *daemon, User *user);
/* Records a submission: one of @entry and @refusal is NULL. */
void user_set_last(DaemonState *daemon, User *user, RunEntry *entry, const char *refusal);
