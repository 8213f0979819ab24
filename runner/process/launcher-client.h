/* The supervisor's handle on one launcher process, which runs one command at a time. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "runner/process/launcher/protocol.h"

typedef struct launcher Launcher;

/* @report is NULL if the launcher has died. */
typedef void LauncherListener(void *data, const LaunchReport *report);

/* Opens the launcher program, which a submitter may be unable to reach by its path. Or -1. */
int launcher_open_program(GError **error);
/* Lets this process open as many descriptors as it may. Launchers keep the limit it began with. */
void launcher_raise_own_limits(void);
/* NULL on error. */
Launcher *launcher_new(int program_fd, GError **error);
/* The same, but its commands may prompt on the terminal, if perfmnt has one. */
Launcher *launcher_new_for_hooks(int program_fd, GError **error);
/* Kills all that it started, and waits for that. Accepts NULL. */
void launcher_free(Launcher *launcher);
pid_t launcher_pid(const Launcher *launcher);
/* Whether any launcher of this process has died, and so may have left orphans. */
bool launcher_any_died(void);

/* Who hears its reports, on the default GMainContext. @listener may be NULL. */
void launcher_listen(Launcher *launcher, LauncherListener *listener, void *data);
/* @body has request->size bytes. @fds is three descriptors, or NULL. */
bool launcher_send(Launcher *launcher, const LaunchRequest *request, const void *body,
		   const int *fds, GError **error);
/* Ends what earlier commands left running, gracefully if it can, and waits for that. */
void launcher_sweep(Launcher *launcher, int stop_signal, uint64_t stop_timeout_ns);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Launcher, launcher_free)
