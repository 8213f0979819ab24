/* The launcher of the measured command, with the collectors that watch it. */
#pragma once
#include "runner/run-state.h"

typedef struct {
	CollectOptions options;
	/* NULL if the run only observes. */
	Launcher *launcher;
	CollectorSet *collectors;
} Rig;

/* NULL on error. */
Rig *rig_new(RunContext *context, const Plan *plan, GError **error);
/* Accepts NULL. */
void rig_free(Rig *rig);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rig, rig_free)
