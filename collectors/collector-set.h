/*
 * The collectors of one launcher, or of one observation, behind one handle. They keep their own
 * sources on the default GMainContext, which the caller must keep iterating, and fill in the
 * current Iteration. Several sets may be alive at once.
 */
#pragma once
#include "collectors/collector.h"

typedef struct collector_set CollectorSet;

/*
 * Watches every descendant of @launcher from its exec on, and never the launcher itself, which
 * is idle now and starts one command an iteration. With @launcher 0 it watches what
 * collector_set_attach() is given, or only the CPUs. Borrows @options and @warnings.
 *
 * What this host or user cannot measure is a warning. It is an error only if a tenancy source
 * was forced, or if system-wide counting is not permitted.
 */
CollectorSet *collector_set_new(const CollectOptions *options, pid_t launcher, Warnings *warnings,
				GError **error);
/* Accepts NULL. */
void collector_set_free(CollectorSet *collectors);
/* "bpf", "switch-records", "proc" or "none". */
const char *collector_set_tenancy_source(const CollectorSet *collectors);

/* The cgroup that the next command starts in, or NULL. Borrows @dir until that has ended. */
void collector_set_use_cgroup(CollectorSet *collectors, const char *dir);
/* Before each begin: an array of RunningService, or NULL. Borrowed until the end. */
void collector_set_use_services(CollectorSet *collectors, const GArray *services);
/* Just before the command starts, with it->start_ns and it->cpus set. Borrows @it until the end. */
void collector_set_begin(CollectorSet *collectors, Iteration *it);
/*
 * Adds a running process and its descendants, present and future, and counts them from now on.
 * Does nothing for a process that is watched already. ESRCH if it has gone; EPERM or EACCES if
 * it is not this user's to watch.
 */
bool collector_set_attach(CollectorSet *collectors, pid_t pid, GError **error);
/*
 * Brings the iteration's counts, threads and rss up to this moment, and sets its metrics to the
 * values so far: cpu_seconds, each event, jit_*, gc_* and foreign_cpu_seconds. For live views
 * and for the edges of a pulse.
 */
void collector_set_refresh(CollectorSet *collectors);
/* Sets pss_bytes of a server. That disturbs it, so call it after the last pulse. */
void collector_set_measure_pss(CollectorSet *collectors);
/*
 * Makes them final, with it->end_ns set. For a command, every descendant has been reaped, and
 * the caller has put in wall_seconds, user_seconds, system_seconds, cpu_seconds, rss_peak_bytes
 * and rss.peak_bytes, and moved it->start_ns to the true start. For attached processes the
 * collectors supply all of those but wall_seconds, and rss_bytes too.
 */
void collector_set_end(CollectorSet *collectors);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CollectorSet, collector_set_free)
