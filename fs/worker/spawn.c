#include "fs/worker/spawn.h"

#include <grp.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner/run.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/io.h"
#include "util/proc.h"
#include "util/text.h"

#define PROGRAM_FD WORKER_FDS_END
#define STATUS_NOT_STARTED 127
#define EXTENSION_FACTOR 5

struct worker {
	/* 0 once it has been reaped. */
	pid_t pid;
	Wire *wire;
	/* NULL once it has been dismissed. */
	const WorkerEvents *events;
	void *data;
	unsigned deadline_source;
	/* Its time waiting for a CPU when that timer was started, and how much may yet be added. */
	uint64_t waited_ns;
	unsigned extension_ms;
	bool late;
};

static struct {
	int program_fd, launcher_fd, null_fd;
	struct rlimit descriptors;
	char **env;
} shared;

/* Beside PATH, only what the program itself may need in order to start. */
static char **fixed_environment(void)
{
	static const char *const kept[] = { "LD_LIBRARY_PATH", "ASAN_OPTIONS", "LSAN_OPTIONS",
					    "UBSAN_OPTIONS" };
	char **env = g_environ_setenv(NULL, "PATH", "/usr/local/bin:/usr/bin:/bin", TRUE);

	for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
		if (g_getenv(kept[i]))
			env = g_environ_setenv(env, kept[i], g_getenv(kept[i]), TRUE);
	return env;
}

bool workers_prepare(GError **error)
{
	shared.program_fd = open("/proc/self/exe", O_PATH | O_CLOEXEC);
	if (shared.program_fd < 0)
		return fail_errno(error, "cannot open /proc/self/exe");
	shared.null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	if (shared.null_fd < 0)
		return fail_errno(error, "cannot open /dev/null");
	shared.launcher_fd = launcher_open_program(error);
	shared.env = fixed_environment();
	getrlimit(RLIMIT_NOFILE, &shared.descriptors);
	setrlimit(RLIMIT_NOFILE,
		  &(struct rlimit){ shared.descriptors.rlim_max, shared.descriptors.rlim_max });
	return shared.launcher_fd >= 0;
}

/* Makes @fds[N] descriptor N, and closes all others. */
static bool arrange_descriptors(int fds[PROGRAM_FD + 1])
{
	for (int i = 0; i <= PROGRAM_FD; i++) {
		fds[i] = fcntl(fds[i], F_DUPFD, PROGRAM_FD + 1);
		if (fds[i] < 0)
			return false;
	}
	for (int i = 0; i <= PROGRAM_FD; i++)
		if (dup3(fds[i], i, i == PROGRAM_FD ? O_CLOEXEC : 0) < 0)
			return false;
	closefrom(PROGRAM_FD + 1);
	return true;
}

static bool drop_rights(const Identity *who)
{
	if (geteuid() != 0)
		return who->uid == geteuid();

	size_t count = who->groups ? who->groups->len : 0;
	/* A user namespace may forbid setgroups(), and then there is no other user to become. */
	if (setgroups(count, count ? (const gid_t *)who->groups->data : NULL) < 0 && who->uid != 0)
		return false;
	return setresgid(who->gid, who->gid, who->gid) == 0 &&
	       setresuid(who->uid, who->uid, who->uid) == 0;
}

/*
 * After fork(). The daemon does not wait for the exec, and its descriptors go before the rights
 * do, because from then on the user can stop this process.
 */
static void become_worker(const char *role, const Identity *who, int wire_fd,
			  const RunDescriptors *run)
{
	const char *argv[] = { "perfmnt", "worker", role, NULL };
	int fds[] = {
		[STDIN_FILENO] = shared.null_fd,
		[STDOUT_FILENO] = shared.null_fd,
		[STDERR_FILENO] = who->uid == geteuid() ? STDERR_FILENO : shared.null_fd,
		[WORKER_WIRE_FD] = wire_fd,
		[WORKER_DIR_FD] = run && run->dir_fd >= 0 ? run->dir_fd : shared.null_fd,
		[WORKER_LAUNCHER_FD] = shared.launcher_fd,
		[WORKER_EXTRA_FD] = run && run->extra_fd >= 0 ? run->extra_fd : shared.null_fd,
		[WORKER_KEEPER_FD] = run && run->keeper_fd >= 0 ? run->keeper_fd : shared.null_fd,
		[PROGRAM_FD] = shared.program_fd,
	};
	sigset_t none;

	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	umask(022);
	if (setsid() >= 0 && arrange_descriptors(fds) &&
	    setrlimit(RLIMIT_NOFILE, &shared.descriptors) == 0 && drop_rights(who))
		fexecve(PROGRAM_FD, (char **)argv, shared.env);
	_exit(STATUS_NOT_STARTED);
}

static void on_message(void *data, WireKind kind, GVariant *body)
{
	Worker *worker = data;

	if (worker->events && worker->events->message)
		worker->events->message(worker->data, kind, body);
}

static char *describe_exit(const Worker *worker, int status)
{
	if (worker->late)
		return g_strdup("did not answer in time");
	if (WIFSIGNALED(status))
		return g_strdup_printf("was ended by signal %d (%s)", WTERMSIG(status),
				       g_strsignal(WTERMSIG(status)));
	if (WEXITSTATUS(status) == STATUS_NOT_STARTED)
		return g_strdup("could not start (may its user execute perfmnt, and have one more "
				"process?)");
	return g_strdup_printf("exited with status %d", WEXITSTATUS(status));
}

static void on_exit_status(G_GNUC_UNUSED GPid pid, int status, void *data)
{
	Worker *worker = data;
	g_autofree char *how = describe_exit(worker, status);

	worker->pid = 0;
	wire_drain(worker->wire);
	if (worker->events)
		worker->events->gone(worker->data, how);
	g_clear_handle_id(&worker->deadline_source, g_source_remove);
	wire_free(worker->wire);
	g_free(worker);
}

Worker *worker_start(const char *role, const Identity *identity, const RunDescriptors *run,
		     const WorkerEvents *events, void *data, GError **error)
{
	static const WireEvents wire_events = { .message = on_message };
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
		fail_errno(error, "cannot start a worker");
		return NULL;
	}

	auto_close int ours = ends[0], theirs = ends[1];
	pid_t pid = fork();
	if (pid == 0)
		become_worker(role, identity, theirs, run);
	if (pid < 0) {
		fail_errno(error, "cannot start a worker");
		return NULL;
	}

	Worker *worker = g_new(Worker, 1);
	*worker = (Worker){ .pid = pid, .events = events, .data = data };
	worker->wire = wire_new(g_steal_fd(&ours), &wire_events, worker);
	g_child_watch_add(pid, on_exit_status, worker);
	return worker;
}

void worker_send(Worker *worker, WireKind kind, GVariant *body)
{
	wire_send(worker->wire, kind, body);
}

static uint64_t read_waited_ns(const Worker *worker)
{
	uint64_t running_ns, waiting_ns;

	return proc_read_schedstat(worker->pid, worker->pid, &running_ns, &waiting_ns)
		       ? waiting_ns
		       : worker->waited_ns;
}

static gboolean on_deadline(void *data)
{
	Worker *worker = data;
	uint64_t waited_ns = read_waited_ns(worker);
	unsigned owed_ms = MIN((waited_ns - worker->waited_ns) / NS_PER_MS, worker->extension_ms);

	worker->waited_ns = waited_ns;
	worker->extension_ms -= owed_ms;
	worker->deadline_source = owed_ms ? g_timeout_add(owed_ms, on_deadline, worker) : 0;
	if (!owed_ms) {
		worker->late = true;
		worker_signal(worker, SIGKILL);
	}
	return G_SOURCE_REMOVE;
}

void worker_set_deadline(Worker *worker, unsigned seconds)
{
	g_clear_handle_id(&worker->deadline_source, g_source_remove);
	if (seconds == 0)
		return;
	worker->waited_ns = read_waited_ns(worker);
	worker->extension_ms = EXTENSION_FACTOR * seconds * 1000;
	worker->deadline_source = g_timeout_add(seconds * 1000, on_deadline, worker);
}

void worker_signal(Worker *worker, int signal)
{
	if (worker->pid > 0)
		kill(worker->pid, signal);
}

void worker_dismiss(Worker *worker)
{
	worker->events = NULL;
	worker_signal(worker, SIGKILL);
}

char *worker_sentence(const char *text)
{
	g_autofree char *start = g_strndup(text, WORKER_SENTENCE_BYTES_MAX);
	GString *sentence = g_string_new(NULL);

	text_append_sentence(sentence, start);
	return g_string_free(sentence, FALSE);
}
