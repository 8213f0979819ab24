#include "runner/process/launcher-client.h"

#include <glib-unix.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/background.h"
#include "util/error.h"
#include "util/io.h"

#define PROGRAM "perfmnt-launcher"

struct launcher {
	pid_t pid;
	int socket_fd;
	unsigned source_id;
	LauncherListener *listener;
	void *listener_data;
};

static struct rlimit first_descriptor_limit;
static bool any_died;

int launcher_open_program(GError **error)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *dir = g_path_get_dirname(self ? self : "/");
	/* In a build directory; and as installed, wherever the prefix has been moved. */
	g_autofree char *beside = g_build_filename(dir, PROGRAM, NULL);
	g_autofree char *installed = g_canonicalize_filename(PERFMNT_LAUNCHER_DIR "/" PROGRAM, dir);
	int fd = open(beside, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		fd = open(installed, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		fail_errno(error, "perfmnt is not fully installed: cannot open %s", installed);
	return fd;
}

void launcher_raise_own_limits(void)
{
	if (first_descriptor_limit.rlim_max ||
	    getrlimit(RLIMIT_NOFILE, &first_descriptor_limit) < 0)
		return;

	rlim_t most = first_descriptor_limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ most, most });
}

/* Between fork and exec: only calls that are safe in a signal handler. */
static _Noreturn void become_launcher(int program_fd, int socket_fd, char *argument)
{
	char *const argv[] = { PROGRAM, argument, NULL }, *const env[] = { NULL };

	/* Either may be in the other's way. */
	program_fd = fcntl(program_fd, F_DUPFD_CLOEXEC, LAUNCHER_SOCKET_FD + 1);
	dup2(fcntl(socket_fd, F_DUPFD_CLOEXEC, LAUNCHER_SOCKET_FD + 1), LAUNCHER_SOCKET_FD);
	if (first_descriptor_limit.rlim_max)
		setrlimit(RLIMIT_NOFILE, &first_descriptor_limit);
	fexecve(program_fd, argv, env);
	_exit(127);
}

static bool receive(Launcher *launcher, LaunchReport *report)
{
	ssize_t size =
		TEMP_FAILURE_RETRY(recv(launcher->socket_fd, report, sizeof(*report), MSG_WAITALL));

	any_died |= size != sizeof(*report);
	return size == sizeof(*report);
}

static gboolean on_report(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
	Launcher *launcher = data;
	LaunchReport report;
	bool alive = receive(launcher, &report);

	if (!alive)
		launcher->source_id = 0;
	if (launcher->listener)
		launcher->listener(launcher->listener_data, alive ? &report : NULL);
	return alive;
}

static Launcher *start(int program_fd, char *argument, GError **error)
{
	LaunchReport hello;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
		fail_errno(error, "cannot start the launcher");
		return NULL;
	}

	g_autoptr(Launcher) launcher = g_new0(Launcher, 1);
	launcher->socket_fd = ends[0];
	launcher->pid = fork();
	if (launcher->pid == 0)
		become_launcher(program_fd, ends[1], argument);
	close_if_open(&ends[1]);
	if (launcher->pid < 0) {
		int errnum = errno;

		fail(error, errnum, "cannot start the launcher: %s%s", g_strerror(errnum),
		     errnum == EAGAIN ? "; " TASK_LIMIT_ADVICE : "");
		return NULL;
	}
	if (!receive(launcher, &hello)) {
		fail(error, ECHILD,
		     "cannot start the launcher; check that this user may run " PROGRAM);
		return NULL;
	}
	launcher->source_id = g_unix_fd_add(launcher->socket_fd, G_IO_IN, on_report, launcher);
	return g_steal_pointer(&launcher);
}

Launcher *launcher_new(int program_fd, GError **error)
{
	return start(program_fd, NULL, error);
}

Launcher *launcher_new_for_hooks(int program_fd, GError **error)
{
	return start(program_fd, LAUNCHER_KEEP_TERMINAL, error);
}

void launcher_free(Launcher *launcher)
{
	int status = 0;

	if (!launcher)
		return;
	g_clear_handle_id(&launcher->source_id, g_source_remove);
	/* A close alone would go unseen while a child that has not yet exec'd holds a copy. */
	shutdown(launcher->socket_fd, SHUT_RDWR);
	close_if_open(&launcher->socket_fd);
	if (launcher->pid > 0) {
		kill(launcher->pid, SIGCONT);
		TEMP_FAILURE_RETRY(waitpid(launcher->pid, &status, 0));
	}
	any_died |= status != 0;
	g_free(launcher);
}

pid_t launcher_pid(const Launcher *launcher)
{
	return launcher->pid;
}

bool launcher_any_died(void)
{
	return any_died;
}

void launcher_listen(Launcher *launcher, LauncherListener *listener, void *data)
{
	launcher->listener = listener;
	launcher->listener_data = data;
}

bool launcher_send(Launcher *launcher, const LaunchRequest *request, const void *body,
		   const int *fds, GError **error)
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(3 * sizeof(int))];
	} control = { .room = { 0 } };
	struct iovec parts[] = { { (void *)request, sizeof(*request) },
				 { (void *)body, request->size } };
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = 2 };

	if (fds) {
		control.header.cmsg_len = CMSG_LEN(3 * sizeof(int));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&control.header), fds, 3 * sizeof(int));
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}
	while (parts[0].iov_len + parts[1].iov_len > 0) {
		ssize_t sent =
			TEMP_FAILURE_RETRY(sendmsg(launcher->socket_fd, &message, MSG_NOSIGNAL));

		if (sent < 0)
			return fail(error, ECHILD, "perfmnt's launcher was killed");
		for (size_t i = 0; i < G_N_ELEMENTS(parts) && sent > 0; i++) {
			size_t done = MIN((size_t)sent, parts[i].iov_len);

			parts[i] = (struct iovec){ (char *)parts[i].iov_base + done,
						   parts[i].iov_len - done };
			sent -= (ssize_t)done;
		}
		message.msg_control = NULL;
		message.msg_controllen = 0;
	}
	return true;
}

static void note_swept(void *data, const LaunchReport *report)
{
	*(bool *)data = !report || report->news == LAUNCH_ENDED;
}

void launcher_sweep(Launcher *launcher, int stop_signal, uint64_t stop_timeout_ns)
{
	LaunchRequest request = {
		.verb = LAUNCH_SWEEP,
		.stop_signal = stop_signal,
		.stop_timeout_ns = stop_timeout_ns,
	};
	bool swept = !launcher_send(launcher, &request, NULL, NULL, NULL);

	launcher_listen(launcher, note_swept, &swept);
	while (!swept)
		g_main_context_iteration(NULL, TRUE);
	launcher_listen(launcher, NULL, NULL);
}
