/* Which iteration comes when, and when there have been enough. */
#pragma once
#include "runner/executor.h"

/* Runs them all. False if the run has failed, or with context_fail_ended(). */
bool schedule_run(RunContext *context, Executor *executor, GError **error);
