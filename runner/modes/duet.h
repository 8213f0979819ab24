/* A round whose commands run at the same time on the same CPUs, so that noise hits all alike. */
#pragma once
#include "runner/trial.h"

/* Before their hooks: gives all of them the same draw of what is random in an environment. */
void duet_share_environment(Trial *const *trials, unsigned count);
/* Runs the prepared @trials. Each has a NULL in @failures, which is set if it fails. */
void duet_iterate(Trial *const *trials, unsigned count, GError **failures);
/* For a command that has run alone: warns if it leaves so many CPUs idle that none is shared. */
void duet_warn_of_idle_cpus(const Trial *trial);
