/* A run from its submission to its end: queued, supervised, and recovered if need be. */
#pragma once
#include "fs/jobs/live.h"
#include "fs/jobs/state.h"
#include "runner/run.h"

#define QUEUED_RUNS_MAX 1000
#define QUEUED_BYTES_MAX (128 << 20)
#define OBSERVING_RUNS_MAX 100

/* A spec that its checker has accepted. Everything in it is borrowed. */
typedef struct {
	const Identity *identity;
	/* Valid, once a number stands for any {n}. */
	const char *name;
	const GString *spec;
	GVariant *origin;
	CpuList cpus, claim;
	uint64_t iterations;
	bool needs_keeper;
} JobRequest;

/* EFBIG if @user is at a limit. With a NULL @request, only at one that no spec could be within. */
bool job_check_limits(const User *user, const JobRequest *request, GError **error);
/* Creates the run @name, which is free, and queues it. Borrowed, or NULL on error. */
RunEntry *job_submit(DaemonState *daemon, const JobRequest *request, const char *name,
		     GError **error);
/* Ends as `interrupted` every run that an earlier daemon left unfinished. */
void jobs_recover_unfinished(DaemonState *daemon);

void job_end(Job *job, RunEnd how);
/* Kills its worker. What that leaves unfinished is recovered, if it was not being so already. */
void job_kill(Job *job);

/* Woken once the entry's state is final. */
Waiters *job_waiters(Job *job);
/* See live_refresh(). */
Waiters *job_refresh(Job *job, ViewGroup group, uint64_t asked_ns);
const Live *job_live(const Job *job, ViewGroup group);
/* The state to show. It turns final only when the run's files are complete. */
RunState run_entry_state(DaemonState *daemon, RunEntry *entry);
