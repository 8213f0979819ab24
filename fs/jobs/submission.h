/*
 * One spec on its way in. The daemon only passes its bytes on: a checker, run as the submitter,
 * reads them. So each step has two halves: ask, wait, and then take the outcome.
 */
#pragma once
#include "fs/jobs/state.h"
#include "fs/jobs/waiters.h"

#define SUBMISSIONS_MAX 64

typedef struct submission Submission;

/* For thread @tid, which asks as @uid and @gid. NULL on error, which is recorded as a refusal. */
Submission *submission_open(DaemonState *daemon, pid_t tid, uid_t uid, gid_t gid, GError **error);
/* Submits the spec, unless it is empty, refused or submitted already, and frees @submission. */
void submission_close(Submission *submission);

/* NULL if the checker has nothing to answer, else where to wait. The rest need it to be NULL. */
Waiters *submission_busy(Submission *submission);
/* Takes more bytes from thread @tid. Once it is no longer busy, see submission_errno(). */
void submission_feed(Submission *submission, pid_t tid, uid_t uid, const char *bytes, size_t size);
/* Why the spec has been refused, or 0. */
int submission_errno(const Submission *submission);
/* Has the spec checked as if it ended here. If that makes it busy, call this again afterwards. */
void submission_check(Submission *submission);
/* After submission_check(): why the spec would be refused if it ended here, or 0. */
int submission_errno_if_ended(Submission *submission);
/* After submission_check(): submits it now. The run's name, or NULL if it is empty or refused. */
const char *submission_submit(Submission *submission);
bool submission_is_submitted(const Submission *submission);
