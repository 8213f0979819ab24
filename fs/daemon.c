#include "fs/daemon.h"

#include <glib-unix.h>
#include <sched.h>
#include <signal.h>
#include <unistd.h>

#include "fs/files/files.h"
#include "fs/fuse/cache.h"
#include "fs/fuse/ops.h"
#include "fs/jobs/job.h"
#include "fs/log.h"
#include "fs/mount-point.h"
#include "runner/resources/keeper.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/io.h"

/* For the runs of an earlier daemon, whose supervisors may still be ending them. */
#define RECOVERY_WAIT_MS 15000
/* For runs to end and publish, once the daemon is told to stop. Then their workers are killed. */
#define STOP_WAIT_MS 60000
/* For the readers of `wait` to read its end, which fails once the daemon has gone. */
#define READERS_WAIT_MS 1000
/* The longest that requests are served before the main loop's other sources run. */
#define SERVING_NS_MAX NS_PER_MS
/* How long to poll before sleeping. tar sends its next request sooner than a wake-up takes. */
#define EAGER_NS (60 * NS_PER_US)

static struct {
	DaemonState daemon;
	struct fuse_session *session;
	struct fuse_buf request;
	bool connected, signalled_twice;
} loop;

/* Returns a request's size, or a negative errno. Yields, as the client may be on this CPU. */
static int receive(bool eagerly)
{
	uint64_t until_ns = eagerly ? clock_now_ns() + EAGER_NS : 0;
	int size;

	while ((size = fuse_session_receive_buf(loop.session, &loop.request)) == -EAGAIN &&
	       clock_now_ns() < until_ns)
		sched_yield();
	return size;
}

static gboolean on_request(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition,
			   G_GNUC_UNUSED void *data)
{
	uint64_t until_ns = clock_now_ns() + SERVING_NS_MAX;
	int size;

	/* Polling would disturb a live run, which may share a core or a cache with the daemon. */
	while ((size = receive(loop.daemon.jobs.length == 0)) > 0) {
		fuse_session_process_buf(loop.session, &loop.request);
		if (clock_now_ns() > until_ns)
			break;
	}
	if (size > 0 || size == -EAGAIN || size == -EINTR)
		return G_SOURCE_CONTINUE;
	loop.connected = false;
	loop.daemon.stopping = true;
	return G_SOURCE_REMOVE;
}

static gboolean on_signal(G_GNUC_UNUSED void *data)
{
	loop.signalled_twice = loop.daemon.stopping;
	loop.daemon.stopping = true;
	return G_SOURCE_CONTINUE;
}

static void handle_signals(void)
{
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	g_unix_signal_add(SIGTERM, on_signal, NULL);
	g_unix_signal_add(SIGINT, on_signal, NULL);
	/* Under nohup, SIGHUP stays ignored. */
	if (signal(SIGHUP, SIG_IGN) != SIG_IGN)
		g_unix_signal_add(SIGHUP, on_signal, NULL);
}

static gboolean on_timeout(void *source)
{
	*(unsigned *)source = 0;
	return G_SOURCE_REMOVE;
}

static void serve_until(bool (*done)(void), unsigned timeout_ms)
{
	unsigned source = 0;

	source = g_timeout_add(timeout_ms, on_timeout, &source);
	while (source && !done())
		g_main_context_iteration(NULL, TRUE);
	g_clear_handle_id(&source, g_source_remove);
}

static bool jobs_are_over(void)
{
	return loop.daemon.jobs.length == 0;
}

static bool recovery_is_over(void)
{
	return jobs_are_over() || loop.daemon.stopping;
}

static bool stop_wait_is_over(void)
{
	return jobs_are_over() || loop.signalled_twice;
}

static bool readers_are_over(void)
{
	return !loop.connected || run_wait_handles() == 0;
}

static bool serves_others(const DaemonOptions *options)
{
	return options->shared || options->served_uid != geteuid();
}

static bool mount_session(const DaemonOptions *options, GError **error)
{
	g_autofree char *source = g_strconcat("fsname=", options->store, NULL);
	char *flags = NULL;

	fuse_opt_add_opt(&flags, "subtype=perfmnt,default_permissions,noatime");
	fuse_opt_add_opt_escaped(&flags, source);
	if (serves_others(options))
		fuse_opt_add_opt(&flags, "allow_other");

	struct fuse_args args = FUSE_ARGS_INIT(3, ((char *[]){ "perfmnt", "-o", flags, NULL }));
	loop.session = fuse_session_new(&args, &tree_ops, sizeof(tree_ops), &loop.daemon);
	fuse_opt_free_args(&args);
	free(flags);
	if (!loop.session || fuse_session_mount(loop.session, options->dir) != 0)
		return fail(error, EIO,
			    "cannot mount on %s; \"perfmnt run SPEC\" does the same run without a "
			    "mount",
			    options->dir);

	int fd = fuse_session_fd(loop.session);
	/* A request can be withdrawn between the poll and the read. */
	g_unix_set_fd_nonblocking(fd, TRUE, NULL);
	g_unix_fd_add(fd, G_IO_IN, on_request, NULL);
	cache_attach(loop.session);
	top_new(&loop.daemon);
	loop.connected = true;
	return true;
}

static bool is_within(const char *path, const char *dir)
{
	return g_str_has_prefix(path, dir) &&
	       (path[strlen(dir)] == '/' || !path[strlen(dir)] || g_str_equal(dir, "/"));
}

/* Commands get paths in the store, such as PERFMNT_FILES. */
static bool check_reachable(const DaemonOptions *options, GError **error)
{
	g_autofree char *path = g_strdup(options->store);
	struct stat st;

	for (char *slash; (slash = strrchr(path, '/')) && slash != path;) {
		*slash = '\0';
		if (stat(path, &st) == 0 && !(st.st_mode & (S_IXGRP | S_IXOTH)) &&
		    (options->shared || st.st_uid != options->served_uid))
			return fail(error, EACCES,
				    "other users cannot reach the store through %s; choose another "
				    "with --store",
				    path);
	}
	return true;
}

static Store *open_store(const DaemonOptions *options, GError **error)
{
	if (is_within(options->store, options->dir) || is_within(options->dir, options->store)) {
		fail(error, EINVAL,
		     "the store %s and the mount %s lie within each other; choose another store "
		     "with --store",
		     options->store, options->dir);
		return NULL;
	}
	if ((serves_others(options) && !check_reachable(options, error)) ||
	    !mount_point_prepare(options->dir, error))
		return NULL;
	return store_open(options->store, serves_others(options), error);
}

static void for_each_job(void (*act)(Job *job))
{
	/* Acting on one job frees any other whose recovery then fails to start. */
	g_autoptr(GList) jobs = g_list_copy(loop.daemon.jobs.head);

	for (const GList *link = jobs; link; link = link->next)
		if (g_queue_find(&loop.daemon.jobs, link->data))
			act(link->data);
}

static void interrupt(Job *job)
{
	job_end(job, END_INTERRUPT);
}

static void shut_down(const char *dir, dev_t device)
{
	g_autoptr(GError) error = NULL;

	/* After a lazy unmount by hand, the mount that is there now may be another daemon's. */
	if (mount_point_device(dir) == device && loop.connected && !mount_point_detach(dir, &error))
		log_line("%s", error->message);
	for_each_job(interrupt);
	serve_until(stop_wait_is_over, STOP_WAIT_MS);
	for_each_job(job_kill);
	serve_until(jobs_are_over, RECOVERY_WAIT_MS);
	serve_until(readers_are_over, READERS_WAIT_MS);
	log_line("unmounted %s", dir);
}

bool daemon_run(const DaemonOptions *options, GError **error)
{
	DaemonState *daemon = &loop.daemon;
	g_autoptr(Store) store = workers_prepare(error) ? open_store(options, error) : NULL;

	if (!store)
		return false;
	umask(022);
	handle_signals();
	*daemon = (DaemonState){
		.config = options->config,
		.shared = options->shared,
		.served_uid = options->served_uid,
		.catalog = catalog_new(store),
		.queue = queue_new(),
		.users = g_hash_table_new(NULL, NULL),
	};
	keeper_recover(NULL);
	cpu_list_get_affinity(&daemon->allowed, 0);
	if (chdir("/") < 0)
		return fail_errno(error, "cannot enter /");
	if (!mount_session(options, error))
		return false;

	dev_t device = mount_point_device(options->dir);
	if (options->log_to_store)
		log_to_file(store->fd);
	log_line("mounted %s, with the store %s", options->dir, store->path);
	catalog_foreach(entry, daemon->catalog) {
		if (entry->fault)
			log_line("run %s: %s", entry->name, entry->fault);
	}
	machine_start(options->config);
	jobs_recover_unfinished(daemon);
	serve_until(recovery_is_over, RECOVERY_WAIT_MS);
	options->ready(options->data);

	while (!daemon->stopping)
		g_main_context_iteration(NULL, TRUE);
	shut_down(options->dir, device);
	return true;
}
