#include "runner/modes/observe.h"

#include <glib-unix.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runner/process/matcher.h"
#include "runner/spec/values.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/io.h"
#include "util/proc.h"

#define LOOK_EVERY_NS (250 * NS_PER_MS)
/* On a host with very many processes, looking takes no more than this share of one CPU. */
#define LOOK_SHARE 50
#define LISTED_MATCHES_MAX 1000

/* A process that was listed by its pid. */
typedef struct {
	pid_t pid;
	uint64_t start_ticks;
	/* Wakes the loop when it exits; -1 and 0 where the kernel has no pidfds. */
	int pidfd;
	unsigned source_id;
} Listed;

typedef struct {
	Trial *trial;
	/* One of the two, or neither if only CPUs are observed. */
	GArray *listed;
	Matcher *matcher;
	GString *attached;
	unsigned matches;
	bool one_exited;
} Observation;

static void listed_clear(void *data)
{
	Listed *listed = data;

	g_clear_handle_id(&listed->source_id, g_source_remove);
	close_if_open(&listed->pidfd);
}

static bool attach(Observation *observation, pid_t pid, GError **error)
{
	Record *record = observation->trial->context->record;
	g_autofree char *command = proc_command_line(pid);

	if (!collector_set_attach(observation->trial->collectors, pid, error))
		return false;
	addons_process(observation->trial->addons, pid);
	if (++observation->matches > LISTED_MATCHES_MAX) {
		iteration_warn(observation->trial->it, "matches",
			       "info lists only the first %d processes", LISTED_MATCHES_MAX);
		return true;
	}

	g_autofree char *key = g_strdup_printf("attached.%d", pid);
	g_autofree char *start = g_strndup(command ? command : "NA", 4000);
	g_string_append_printf(observation->attached, "%s%d", observation->attached->len ? " " : "",
			       pid);
	record_set_info(record, "attached", observation->attached->str);
	record_set_info(record, key, start);
	record_log(record, "attached to %d: %.200s", pid, start);
	return true;
}

static gboolean on_exit_seen(int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
	Observation *observation = data;

	for (unsigned i = 0; i < observation->listed->len; i++)
		if (g_array_index(observation->listed, Listed, i).pidfd == fd)
			g_array_index(observation->listed, Listed, i).source_id = 0;
	observation->one_exited = true;
	return G_SOURCE_REMOVE;
}

/* A process whose first thread has exited shows as a zombie while the others run. */
static bool lives(pid_t pid, ProcStat *stat)
{
	return proc_read_stat(pid, pid, stat) && (stat->state != 'Z' || stat->threads > 1);
}

static bool attach_listed(Observation *observation, pid_t pid, GError **error)
{
	g_autofree char *status = io_read_value("/proc/%d/status", pid);
	g_autofree char *group = status ? proc_status_field(status, "Tgid") : NULL;
	ProcStat stat;

	if (!group || !lives(pid, &stat))
		return fail(error, ESRCH, "cannot attach: there is no process %d", pid);
	if (strtol(group, NULL, 10) != pid)
		return fail(error, EINVAL,
			    "cannot attach: %d is a thread; attach to its process, %s", pid, group);
	if (!attach(observation, pid, error))
		return false;

	Listed listed = { pid, stat.start_ticks, (int)syscall(SYS_pidfd_open, pid, 0), 0 };
	if (listed.pidfd >= 0)
		listed.source_id = g_unix_fd_add(listed.pidfd, G_IO_IN, on_exit_seen, observation);
	g_array_append_val(observation->listed, listed);
	return true;
}

static bool any_listed_lives(Observation *observation)
{
	for (unsigned i = observation->listed->len; i-- > 0;) {
		const Listed *listed = &g_array_index(observation->listed, Listed, i);
		ProcStat stat;

		if (lives(listed->pid, &stat) && stat.start_ticks == listed->start_ticks)
			return true;
		g_array_remove_index(observation->listed, i);
	}
	return false;
}

static void attach_new_matches(Observation *observation)
{
	g_autoptr(GArray) pids = matcher_find_new(observation->matcher);

	for (unsigned i = 0; i < pids->len; i++) {
		g_autoptr(GError) error = NULL;
		pid_t pid = g_array_index(pids, pid_t, i);

		if (!attach(observation, pid, &error) && error->code != ESRCH)
			iteration_warn(observation->trial->it, "attach",
				       "process %d matches, but is left out: %s", pid,
				       error->message);
	}
}

static bool attach_first(Observation *observation, GError **error)
{
	const char *text = observation->trial->settings->attach;
	g_autoptr(GArray) pids = text ? value_pids(text) : NULL;

	if (text && !pids) {
		observation->matcher = matcher_new(text, observation->trial->context->origin->pid);
		attach_new_matches(observation);
	} else if (pids) {
		observation->listed = g_array_new(FALSE, FALSE, sizeof(Listed));
		g_array_set_clear_func(observation->listed, listed_clear);
	}
	for (unsigned i = 0; pids && i < pids->len; i++)
		if (!attach_listed(observation, g_array_index(pids, pid_t, i), error))
			return false;
	return true;
}

static void watch_until_over(Observation *observation)
{
	const Trial *trial = observation->trial;
	uint64_t duration_ns = trial->settings->duration_ns;
	uint64_t end_ns = duration_ns ? trial->it->start_ns + duration_ns : NO_DEADLINE;
	uint64_t look_ns = trial->settings->attach ? clock_now_ns() + LOOK_EVERY_NS : NO_DEADLINE;

	for (uint64_t now_ns;
	     !trial->context->end_requests && (now_ns = clock_now_ns()) < end_ns;) {
		if (now_ns >= look_ns || observation->one_exited) {
			observation->one_exited = false;
			if (observation->listed && !any_listed_lives(observation))
				return;
			if (observation->matcher)
				attach_new_matches(observation);

			uint64_t took_ns = clock_now_ns() - now_ns;
			look_ns = now_ns + CLAMP(took_ns * LOOK_SHARE, LOOK_EVERY_NS, 2 * NS_PER_S);
		}
		context_wait(MIN(look_ns, end_ns));
		record_preview_series(trial->context->record, trial->it);
	}
}

bool observe_iterate(Trial *trial, GError **error)
{
	Observation observation = { .trial = trial, .attached = g_string_new(NULL) };
	const RunContext *context = trial->context;

	trial_begin_watch(trial);

	bool attached = attach_first(&observation, error);
	if (attached) {
		context_set_phase(trial->context, "observing");
		watch_until_over(&observation);
	}

	uint64_t end_ns = clock_now_ns();
	metrics_set(trial->it->metrics, METRIC_WALL, ns_to_seconds(end_ns - trial->it->start_ns));
	trial_end_watch(trial, end_ns);
	/* Attaching may have had to fall back to another. */
	record_set_info(context->record, "tenancy_source",
			collector_set_tenancy_source(trial->collectors));
	g_clear_pointer(&observation.listed, g_array_unref);
	g_clear_pointer(&observation.matcher, matcher_free);
	g_string_free(observation.attached, TRUE);

	if (!attached)
		return false;
	if (context->end_requests && context->end != END_STOP)
		return context_fail_ended(error);
	if (trial->settings->attach && observation.matches == 0)
		return fail(error, ESRCH,
			    "no process that this user may watch matched \"%.200s\"; try the "
			    "pattern with "
			    "pgrep -af",
			    trial->settings->attach);
	addons_stopping(trial->addons);
	return true;
}
