/* The launcher of the measured command, with the collectors that watch it. */
#pragma once
#include "collectors/waits/recorder.h"
#include "runner/context.h"

typedef struct {
	CollectOptions options;
	/* NULL if the run only observes. */
	Launcher *launcher;
	CollectorSet *collectors;
	/* NULL until an iteration is explained. */
	WaitRecorder *recorder;
} WatchedLauncher;

/* NULL on error. */
WatchedLauncher *watched_launcher_new(RunContext *context, GError **error);
/* Accepts NULL. */
void watched_launcher_free(WatchedLauncher *watched);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WatchedLauncher, watched_launcher_free)
