#include "fs/jobs/job.h"

#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <unistd.h>

#include "collectors/tenancy/bpf/session.h"
#include "fs/jobs/keepers.h"
#include "fs/log.h"
#include "results/tables/pairs.h"
#include "util/error.h"
#include "util/io.h"
#include "util/units.h"

#define RECOVERIES_AT_ONCE_MAX 4
#define SECOND_CANCEL_NS (10 * NS_PER_S)
/* A second cancel, that long after the first, kills the supervisor after this grace. */
#define KILL_GRACE_SECONDS 2

typedef enum {
	PHASE_QUEUED,
	PHASE_SUPERVISED,
	PHASE_TO_RECOVER,
	PHASE_RECOVERING,
	/* The run has ended. Its supervisor may still be publishing it. */
	PHASE_ENDED,
} Phase;

struct job {
	GList link;
	DaemonState *daemon;
	User *user;
	RunEntry *entry;
	Identity identity;
	Phase phase;
	bool needs_keeper, observes, logged;
	/* The WIRE_START, while it is queued. */
	GVariant *start;
	Worker *worker;
	/* While it is supervised, if the daemon lends it BPF. Else NULL. */
	Worker *broker;
	/* Until its supervisor has gone, if it has one. Else NULL. */
	LentKeeper *keeper;
	/* How it ends if its supervisor does not end it. */
	RunState end_state;
	char *end_reason;
	uint64_t cancelled_ns;
	Live live[GROUP_COUNT];
	Waiters waiters;
};

static void advance(DaemonState *daemon);

static Job *job_new(DaemonState *daemon, RunEntry *entry, const Identity *identity)
{
	Job *job = g_new(Job, 1);

	*job = (Job){
		.link.data = job,
		.daemon = daemon,
		.user = daemon_user(daemon, identity->uid),
		.entry = run_entry_ref(entry),
		.identity = identity_copy(identity),
		.end_state = STATE_FAILED,
	};
	entry->job = job;
	g_queue_push_tail_link(&daemon->jobs, &job->link);
	return job;
}

static void job_free(Job *job)
{
	g_queue_unlink(&job->daemon->jobs, &job->link);
	run_entry_unref(job->entry);
	identity_clear(&job->identity);
	g_free(job->end_reason);
	g_free(job);
}

/* Gives back what the job held in its old phase. */
static void enter_phase(Job *job, Phase phase)
{
	if (job->start) {
		job->user->queued--;
		job->user->queued_bytes -= g_variant_get_size(job->start);
		g_clear_pointer(&job->start, g_variant_unref);
	}
	if (phase > PHASE_SUPERVISED) {
		g_clear_pointer(&job->broker, worker_dismiss);
		queue_remove(job->daemon->queue, job);
		job->user->observing -= job->observes;
		job->observes = false;
	}
	job->user->recovering += (phase == PHASE_RECOVERING) - (job->phase == PHASE_RECOVERING);
	job->phase = phase;
}

/* @fault is what to show if the store does not say that the run has ended. */
static void finish(Job *job, const char *fault)
{
	Catalog *catalog = job->daemon->catalog;
	RunState state;

	enter_phase(job, PHASE_ENDED);
	job->entry->job = NULL;
	if (catalog_stored_state(catalog, job->entry, &state) && state_is_final(state)) {
		catalog_set_state(catalog, job->entry, state, NULL);
	} else {
		log_line("run %s: %s", job->entry->name, fault);
		catalog_set_state(catalog, job->entry, STATE_FAILED, fault);
	}
	waiters_wake(&job->waiters);
	for (ViewGroup group = 0; group < GROUP_COUNT; group++)
		live_clear(&job->live[group]);
}

static void finish_unrecovered(Job *job, const char *why)
{
	g_autofree char *fault =
		g_strdup_printf("%s; its files could not be completed: %s", job->end_reason, why);

	finish(job, fault);
}

static void need_recovery(Job *job, RunState state, const char *reason)
{
	enter_phase(job, PHASE_TO_RECOVER);
	job->end_state = state;
	job->end_reason = g_strdup(reason);
}

static void on_views(Job *job, GVariant *body)
{
	g_autoptr(GVariant) files = NULL;
	uint32_t group;

	g_variant_get(body, "(u@a(ayay))", &group, &files);
	if (group < GROUP_COUNT)
		live_receive(&job->live[group], files);
}

static void on_message(void *data, WireKind kind, GVariant *body)
{
	Job *job = data;

	/* Lift the deadline of a second cancel: the supervisor may still have to publish. */
	if (kind == WIRE_ENDED)
		worker_set_deadline(job->worker, 0);
	if (kind == WIRE_VIEWS) {
		on_views(job, body);
	} else if (kind == WIRE_ENDED && job->phase != PHASE_ENDED) {
		g_autofree char *why = worker_sentence(g_variant_get_bytestring(body));

		if (job->phase == PHASE_RECOVERING)
			finish_unrecovered(job, why);
		else
			finish(job, *why ? why : "its state could not be stored");
		advance(job->daemon);
	} else if (kind == WIRE_TEXT && !job->logged) {
		g_autofree char *line = worker_sentence(g_variant_get_bytestring(body));

		job->logged = true;
		log_line("run %s: %s", job->entry->name, line);
	}
}

static void on_gone(void *data, const char *how)
{
	Job *job = data;
	DaemonState *daemon = job->daemon;
	g_autofree char *reason = g_strdup_printf(
		"its %s %s", job->phase == PHASE_RECOVERING ? "recovery" : "supervisor", how);

	job->worker = NULL;
	g_clear_pointer(&job->keeper, keepers_release);
	if (job->phase == PHASE_SUPERVISED) {
		log_line("run %s: %s", job->entry->name, reason);
		g_autofree char *cancelled =
			g_strconcat("cancelled on request, and ", reason, NULL);
		need_recovery(job, job->end_state, job->cancelled_ns ? cancelled : reason);
	} else {
		if (job->phase == PHASE_RECOVERING)
			finish_unrecovered(job, reason);
		job_free(job);
	}
	advance(daemon);
}

static bool start_worker(Job *job, const char *role, int bpf_fd, int keeper_fd, GError **error)
{
	static const WorkerEvents events = { on_message, on_gone };
	struct stat st;
	auto_close int dir_fd = store_open_at(job->daemon->catalog->store->fd, job->entry->name,
					      O_RDONLY | O_DIRECTORY, job->entry->uid, &st);

	if (dir_fd < 0)
		return fail_errno(error, "cannot open the run's directory");
	/* The lock goes with the descriptor. A later daemon's recovery waits for it. */
	if (job->phase == PHASE_QUEUED)
		flock(dir_fd, LOCK_EX | LOCK_NB);
	job->worker =
		worker_start(role, &job->identity, &(RunDescriptors){ dir_fd, bpf_fd, keeper_fd },
			     &events, job, error);
	return job->worker != NULL;
}

static void on_broker_gone(void *data, G_GNUC_UNUSED const char *how)
{
	((Job *)data)->broker = NULL;
}

/* The supervisor's end of a socket to a new BPF broker, or -1 if it is to have none. */
static int start_broker(Job *job)
{
	static const WorkerEvents events = { .gone = on_broker_gone };
	const Identity *who = &job->identity;
	int ends[2];

	if (!job->daemon->config->bpf || geteuid() != 0 || who->uid == 0 || !session_has_rights() ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return -1;
	/* If it does not start, the supervisor finds the socket closed, and warns. */
	job->broker = worker_start("bpf", &(Identity){ .gid = getegid() },
				   &(RunDescriptors){ -1, ends[0], -1 }, &events, job, NULL);
	if (job->broker)
		worker_send(job->broker, WIRE_VIEWER, g_variant_new("(uu)", who->uid, who->gid));
	close_if_open(&ends[0]);
	return ends[1];
}

static void start_supervisor(Job *job)
{
	g_autoptr(GError) error = NULL;
	auto_close int bpf_fd = start_broker(job), keeper_fd = -1;

	if (job->needs_keeper)
		job->keeper = keepers_start(job->daemon, job->identity.uid, &keeper_fd);
	if (!start_worker(job, "supervise", bpf_fd, keeper_fd, &error)) {
		g_clear_pointer(&job->keeper, keepers_release);
		need_recovery(job, STATE_FAILED, error->message);
		return;
	}
	worker_send(job->worker, WIRE_START, job->start);
	enter_phase(job, PHASE_SUPERVISED);
}

static void start_recovery(Job *job)
{
	g_autoptr(GError) error = NULL;

	if (!start_worker(job, "recover", -1, -1, &error)) {
		finish_unrecovered(job, error->message);
		job_free(job);
		return;
	}
	worker_send(job->worker, WIRE_RECOVER,
		    g_variant_new("(u^ay)", job->end_state, job->end_reason));
	enter_phase(job, PHASE_RECOVERING);
}

/* Checkers inherit the daemon's affinity. */
static void keep_off_measured_cpus(const DaemonState *daemon)
{
	CpuList busy = queue_busy_cpus(daemon->queue), idle = daemon->allowed;

	cpu_list_subtract(&idle, &busy);
	cpu_list_set_affinity(cpu_list_next(&idle, 0) >= 0 ? &idle : &daemon->allowed, 0);
}

/* Starts whatever can start now. */
static void advance(DaemonState *daemon)
{
	for (Job *job; !daemon->stopping && (job = queue_start_next(daemon->queue));)
		start_supervisor(job);
	for (GList *link = daemon->jobs.head, *next; link; link = next) {
		Job *job = link->data;

		next = link->next;
		if (job->phase == PHASE_TO_RECOVER &&
		    job->user->recovering < RECOVERIES_AT_ONCE_MAX)
			start_recovery(job);
	}
	keep_off_measured_cpus(daemon);
}

static bool only_observes(const JobRequest *request)
{
	return cpu_list_next(&request->claim, 0) < 0;
}

bool job_check_limits(const User *user, const JobRequest *request, GError **error)
{
	if (user->queued >= QUEUED_RUNS_MAX)
		return fail(error, EFBIG,
			    "the limit of %d queued runs a user is reached; wait, or cancel some",
			    QUEUED_RUNS_MAX);
	if (user->queued_bytes >= QUEUED_BYTES_MAX)
		return fail(error, EFBIG,
			    "the limit of %d MiB of queued specs and environments a user is "
			    "reached; wait, or cancel some",
			    QUEUED_BYTES_MAX >> 20);
	if (request && only_observes(request) && user->observing >= OBSERVING_RUNS_MAX)
		return fail(error, EFBIG,
			    "the limit of %d observing runs a user is reached; stop some",
			    OBSERVING_RUNS_MAX);
	return true;
}

/* What a run holds until its supervisor takes over. */
static FileSet *queued_files(User *user, const JobRequest *request, const char *name,
			     int64_t now_us)
{
	FileSet *files = file_set_new();
	GString *info = file_set_add(files, "info"), *progress = file_set_add(files, "progress");
	g_autofree char *cpus = cpu_list_format(&request->cpus);

	put_text(info, "name", name);
	if (g_str_has_suffix(request->name, "-{n}")) {
		g_autofree char *series = g_strndup(name, strrchr(name, '-') - name);

		put_text(info, "series", series);
	}
	put_text(info, "owner", user_name(user));
	put_text(info, "cpus", *cpus ? cpus : NULL);
	put_text(info, "submitted", units_timestamp(now_us).text);

	put_count(progress, "done", 0);
	put_count(progress, "planned", request->iterations);
	put_text(progress, "phase", state_name(STATE_QUEUED));
	put_text(progress, "variant", NULL);
	put_text(progress, "eta_seconds", NULL);

	g_string_append(file_set_add(files, "format"), "1\n");
	g_string_append_len(file_set_add(files, "spec.ini"), request->spec->str,
			    request->spec->len);
	g_string_printf(file_set_add(files, "log"), "%s queued\n", units_timestamp(now_us).text);
	g_string_printf(file_set_add(files, "state"), "%s\n", state_name(STATE_QUEUED));
	file_set_add(files, "error");
	file_set_add(files, "warnings");
	return files;
}

RunEntry *job_submit(DaemonState *daemon, const JobRequest *request, const char *name,
		     GError **error)
{
	const Identity *who = request->identity;
	User *user = daemon_user(daemon, who->uid);
	Store *store = daemon->catalog->store;
	int64_t now_us = g_get_real_time();
	g_autoptr(FileSet) files = queued_files(user, request, name, now_us);
	g_autofree char *path = g_build_filename(store->path, name, NULL);

	if (!store_create_run(store, name, who->uid, who->gid, files, error))
		return NULL;

	RunEntry *entry = catalog_add(daemon->catalog, name);
	if (!entry) {
		fail(error, EIO, "cannot read %s, which was just created", path);
		return NULL;
	}

	Job *job = job_new(daemon, entry, who);
	job->start = g_variant_ref_sink(
		g_variant_new("(^ay^ayx@ay@*)", name, path, now_us,
			      wire_bytes(request->spec->str, request->spec->len), request->origin));
	job->observes = only_observes(request);
	job->needs_keeper = request->needs_keeper;
	user->queued++;
	user->queued_bytes += g_variant_get_size(job->start);
	user->observing += job->observes;
	queue_add(daemon->queue, job, &request->claim);
	advance(daemon);
	return entry;
}

void jobs_recover_unfinished(DaemonState *daemon)
{
	Catalog *catalog = daemon->catalog;

	for (RunEntry *entry = catalog_after(catalog, 0), *next; entry; entry = next) {
		next = catalog_after(catalog, entry->serial);
		if (state_is_final(entry->state))
			continue;
		/* It is found again once it has ended. */
		if (store_is_unsupervised(catalog->store, entry->name))
			catalog_remove(catalog, entry);
		else
			need_recovery(
				job_new(daemon, entry,
					&(Identity){ .uid = entry->uid, .gid = entry->gid }),
				STATE_INTERRUPTED,
				"the daemon or the machine went down before the run had ended");
	}
	advance(daemon);
}

void job_kill(Job *job)
{
	if (job->worker)
		worker_signal(job->worker, SIGKILL);
}

void job_end(Job *job, RunEnd how)
{
	static const char *const early[] = {
		[END_STOP] = "stopped before it had started",
		[END_CANCEL] = "cancelled before it had started",
		[END_INTERRUPT] = "perfmnt was unmounted before the run had started",
	};
	RunState state = how == END_INTERRUPT ? STATE_INTERRUPTED : STATE_CANCELLED;

	if (job->phase == PHASE_QUEUED) {
		need_recovery(job, state, early[how]);
		advance(job->daemon);
		return;
	}
	if (how == END_CANCEL && !job->cancelled_ns)
		job->cancelled_ns = clock_now_ns();
	else if (how == END_CANCEL && clock_now_ns() <= job->cancelled_ns + SECOND_CANCEL_NS)
		return;
	else if (how == END_CANCEL && job->worker)
		worker_set_deadline(job->worker, KILL_GRACE_SECONDS);
	if (job->phase != PHASE_SUPERVISED)
		return;
	if (how != END_STOP)
		job->end_state = state;
	worker_send(job->worker, WIRE_END, g_variant_new_uint32(how));
	worker_signal(job->worker, SIGCONT);
}

Waiters *job_waiters(Job *job)
{
	return &job->waiters;
}

Waiters *job_refresh(Job *job, ViewGroup group, uint64_t asked_ns)
{
	if (job->phase != PHASE_SUPERVISED)
		return NULL;
	return live_refresh(&job->live[group], group, job->worker, asked_ns);
}

const Live *job_live(const Job *job, ViewGroup group)
{
	return &job->live[group];
}

/* The supervisor writes `running` once the run's first files are there. */
RunState run_entry_state(DaemonState *daemon, RunEntry *entry)
{
	RunState stored;

	if (entry->job && entry->job->phase == PHASE_SUPERVISED && entry->state == STATE_QUEUED &&
	    catalog_stored_state(daemon->catalog, entry, &stored) && stored != STATE_QUEUED)
		catalog_set_state(daemon->catalog, entry, STATE_RUNNING, NULL);
	return entry->state;
}
