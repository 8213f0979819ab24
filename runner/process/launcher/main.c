/*
 * The parent of every command. It is a program of its own, and a tiny one, because a child's peak
 * RSS includes what its parent held before exec, and its start-up time grows with the parent. As
 * the subreaper of all that it starts, it sees every descendant end, and adds up their usage.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/mempolicy.h>
#include <linux/sched.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner/process/launcher/protocol.h"
#include "runner/process/launcher/terminal.h"
#include "runner/process/launcher/tree.h"
#include "util/clock.h"

#define NEVER UINT64_MAX
#define PAUSES (WSTOPPED | WCONTINUED)
/* The unit of I/O in struct rusage. */
#define BLOCK_BYTES 512
#define AWAKE_NS NS_PER_MS
#define RESCAN_NS (100 * NS_PER_MS)
/* How long a process may take to die of SIGKILL, freeing its memory, before it is given up. */
#define KILL_PATIENCE_NS (30 * NS_PER_S)

/* One command, or one sweep, from its request to its report. */
typedef struct {
	LaunchRequest request;
	LaunchReport report;
	bool command_lives;
	enum {
		RUNNING,
		STOPPING,
		KILLING
	} phase;
	/* When the phase ends. */
	uint64_t deadline_ns;
	/* For `report_clocks`: the launcher's own wait for a CPU, when it last went to sleep. */
	uint64_t waited_ns;
} Launch;

/* In memory that a child shares until its exec, however it was started. */
static volatile int *exec_errno;
static int children_fd, epoll_fd, null_fd;

static _Noreturn void quit(void)
{
	const struct timespec pause = { .tv_nsec = 2 * NS_PER_MS };
	uint64_t deadline_ns = clock_now_ns() + KILL_PATIENCE_NS;

	for (pid_t pid; (pid = waitpid(-1, NULL, WNOHANG | __WALL)) >= 0;) {
		if (pid > 0)
			continue;
		if (clock_now_ns() > deadline_ns)
			break;
		tree_signal(getpid(), SIGKILL);
		nanosleep(&pause, NULL);
	}
	terminal_take_back();
	_exit(0);
}

static void receive_bytes(void *data, size_t size)
{
	for (char *next = data; size > 0;) {
		ssize_t got = recv(LAUNCHER_SOCKET_FD, next, size, 0);

		if (got <= 0)
			quit();
		next += got;
		size -= (size_t)got;
	}
}

/* Descriptors that come with it become the launcher's standard ones, for the command to inherit. */
static void receive_request(LaunchRequest *request)
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(3 * sizeof(int))];
	} control;
	struct iovec part = { request, sizeof(*request) };
	struct msghdr message = {
		.msg_iov = &part,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	ssize_t got = recvmsg(LAUNCHER_SOCKET_FD, &message, MSG_CMSG_CLOEXEC);

	if (got <= 0 || (message.msg_flags & MSG_CTRUNC))
		quit();
	receive_bytes((char *)request + got, sizeof(*request) - (size_t)got);

	if (CMSG_FIRSTHDR(&message)) {
		int fds[3];

		memcpy(fds, CMSG_DATA(&control.header), sizeof(fds));
		for (int i = 0; i < 3; i++) {
			dup2(fds[i], i);
			close(fds[i]);
		}
	}
}

static void send_report(LaunchReport *report, LaunchNews news)
{
	report->news = news;
	if (send(LAUNCHER_SOCKET_FD, report, sizeof(*report), MSG_NOSIGNAL) != sizeof(*report))
		quit();
}

static bool bind_memory(const char *nodes)
{
	static bool bound;
	bool wanted = false;

	for (size_t i = 0; i < LAUNCH_MASK_BYTES; i++)
		wanted |= nodes[i] != 0;
	if (!wanted && !bound)
		return true;
	bound = wanted;
	return syscall(SYS_set_mempolicy, wanted ? MPOL_BIND : MPOL_DEFAULT, nodes,
		       8 * LAUNCH_MASK_BYTES) == 0;
}

/* The kernel drops CPUs that are offline or outside the cpuset, and fails only if none is left. */
static bool pin(const void *cpus)
{
	cpu_set_t granted[LAUNCH_MASK_BYTES / sizeof(cpu_set_t)];

	return sched_setaffinity(0, LAUNCH_MASK_BYTES, cpus) == 0 &&
	       sched_getaffinity(0, LAUNCH_MASK_BYTES, granted) == 0 &&
	       memcmp(granted, cpus, LAUNCH_MASK_BYTES) == 0;
}

/* All that can be inherited is set up in the launcher, so that it is no part of the time. */
static LaunchFault prepare_self(const LaunchRequest *request, const char *body, const char *dir)
{
	if (!pin(body) && request->needs_cpus)
		return LAUNCH_FAULT_CPUS;
	if (!bind_memory(body + LAUNCH_MASK_BYTES))
		return LAUNCH_FAULT_NODES;
	if (chdir(dir) < 0)
		return LAUNCH_FAULT_DIR;
	umask(request->umask);
	return LAUNCH_FAULT_NONE;
}

static char *take_strings(char *next, char **strings, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		strings[i] = next;
		next += strlen(next) + 1;
	}
	strings[count] = NULL;
	return next;
}

static _Noreturn void become_command(const char *program, char **argv, char **env)
{
	static sigset_t no_signals;

	/* A script's `kill 0` must not reach the launcher. */
	setpgid(0, 0);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sigprocmask(SIG_SETMASK, &no_signals, NULL);
	execve(program, argv, env);
	*exec_errno = errno;
	_exit(127);
}

/* Moving a child after its start would take milliseconds, and the launcher must have no limits. */
static pid_t fork_into(int cgroup_fd)
{
	struct clone_args args = { .flags = CLONE_VFORK | CLONE_INTO_CGROUP,
				   .exit_signal = SIGCHLD,
				   .cgroup = (uint64_t)cgroup_fd };

	return (pid_t)syscall(SYS_clone3, &args, sizeof(args));
}

/* Sets *@pid, or gives a fault with errno set. @cgroup_fd may be -1. */
static __attribute__((noinline)) LaunchFault spawn(const char *program, char **argv, char **env,
						   int cgroup_fd, int32_t *pid)
{
	*exec_errno = 0;
	/* posix_spawn() would map a stack and reset every signal, inside the measured time. */
	pid_t child = cgroup_fd < 0 ? vfork() : fork_into(cgroup_fd);
	if (child == 0)
		become_command(program, argv, env);
	*pid = *exec_errno ? -1 : child;
	if (child < 0)
		return cgroup_fd < 0 ? LAUNCH_FAULT_EXEC : LAUNCH_FAULT_CGROUP;
	if (*exec_errno == 0)
		return LAUNCH_FAULT_NONE;
	waitpid(child, NULL, 0);
	errno = *exec_errno;
	return LAUNCH_FAULT_EXEC;
}

static void start_command(Launch *launch)
{
	const LaunchRequest *request = &launch->request;
	LaunchReport *report = &launch->report;
	char *body = malloc(request->size);
	char **argv = calloc(request->argc + request->envc + 2, sizeof(*argv));
	char *paths[4];

	if (!body || !argv)
		quit();

	char **env = argv + request->argc + 1;
	receive_bytes(body, request->size);
	char *next = take_strings(body + 2 * LAUNCH_MASK_BYTES, paths, 3);
	take_strings(take_strings(next, argv, request->argc), env, request->envc);

	int cgroup_fd = *paths[2] ? open(paths[2], O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	report->fault = *paths[2] && cgroup_fd < 0 ? LAUNCH_FAULT_CGROUP
						   : prepare_self(request, body, paths[0]);
	report->start_ns = clock_now_ns();
	if (!report->fault)
		report->fault = spawn(paths[1], argv, env, cgroup_fd, &report->pid);
	report->errnum = report->fault ? errno : 0;
	launch->command_lives = !report->fault;
	launch->deadline_ns = request->timeout_ns ? report->start_ns + request->timeout_ns : NEVER;
	if (cgroup_fd >= 0)
		close(cgroup_fd);
	free(argv);
	free(body);
}

static uint64_t timeval_ns(struct timeval time)
{
	return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * NS_PER_US;
}

typedef struct {
	uint64_t cpu_ns, runqueue_ns;
} Clocks;

/* Of the first thread of @pid, which keeps them until it is reaped. Zeros if they cannot be read.
 */
static Clocks read_clocks(pid_t pid)
{
	char text[80], *next = text;

	snprintf(text, sizeof(text), "/proc/%d/schedstat", pid);

	int fd = open(text, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? 0 : read(fd, text, sizeof(text) - 1);

	if (fd >= 0)
		close(fd);
	text[size < 0 ? 0 : size] = '\0';

	uint64_t cpu_ns = strtoull(next, &next, 10);

	return (Clocks){ cpu_ns, strtoull(next, NULL, 10) };
}

static void report_clocks(Launch *launch)
{
	LaunchReport *report = &launch->report;
	uint64_t waited_ns = read_clocks(getpid()).runqueue_ns;
	Clocks command = read_clocks(report->pid);

	report->main_cpu_ns = command.cpu_ns;
	report->main_runqueue_ns = command.runqueue_ns;
	if (launch->waited_ns && waited_ns > launch->waited_ns)
		report->late_ns = waited_ns - launch->waited_ns;
}

/* Reaps all that has ended. False once there is no child left. */
static bool reap(Launch *launch)
{
	LaunchReport *report = &launch->report;

	for (;;) {
		siginfo_t ended = { 0 };
		struct rusage usage;
		int status;

		if (waitid(P_ALL, 0, &ended, WEXITED | PAUSES | WNOHANG | WNOWAIT | __WALL) < 0)
			return false;
		if (ended.si_pid == 0)
			return true;

		bool is_command = launch->command_lives && ended.si_pid == report->pid;
		if (ended.si_code == CLD_STOPPED || ended.si_code == CLD_CONTINUED) {
			waitid(P_PID, (id_t)ended.si_pid, &ended, PAUSES | WNOHANG | __WALL);
			if (is_command && ended.si_code == CLD_STOPPED)
				terminal_lend(report->pid, ended.si_status);
			if (is_command)
				send_report(report, LAUNCH_COMMAND_PAUSED);
			continue;
		}
		/* The clock is read first, as releasing a process takes time too. */
		if (is_command || report->stopped || report->timed_out)
			report->end_ns = clock_now_ns();
		if (is_command && launch->request.report_clocks)
			report_clocks(launch);
		if (wait4(ended.si_pid, &status, __WALL, &usage) < 0)
			return false;
		report->user_ns += timeval_ns(usage.ru_utime);
		report->system_ns += timeval_ns(usage.ru_stime);
		report->read_bytes += (uint64_t)usage.ru_inblock * BLOCK_BYTES;
		report->write_bytes += (uint64_t)usage.ru_oublock * BLOCK_BYTES;
		if ((uint64_t)usage.ru_maxrss * 1024 > report->rss_peak_bytes)
			report->rss_peak_bytes = (uint64_t)usage.ru_maxrss * 1024;
		if (is_command) {
			report->wait_status = status;
			launch->command_lives = launch->request.detaches && status == 0;
		}
	}
}

static Delivery signal_tree(Launch *launch, int signal)
{
	Delivery delivery =
		tree_signal(launch->request.keep_leftovers ? launch->report.pid : getpid(), signal);

	launch->report.refused |= delivery.refused > 0;
	return delivery;
}

static void begin_stopping(Launch *launch)
{
	launch->phase = STOPPING;
	launch->deadline_ns = clock_now_ns() + launch->request.stop_timeout_ns;
	signal_tree(launch, launch->request.stop_signal);
}

static void begin_killing(Launch *launch)
{
	Delivery delivery = signal_tree(launch, SIGKILL);

	launch->phase = KILLING;
	launch->deadline_ns = clock_now_ns() + KILL_PATIENCE_NS;
	/* A process whose first thread has exited looks like a zombie, and is in neither count. */
	launch->report.killed = delivery.reached > 0 || delivery.refused == 0;
}

static void receive_order(Launch *launch)
{
	LaunchRequest order;

	receive_request(&order);
	if (order.verb == LAUNCH_FOLLOW) {
		launch->report.pid = order.pid;
		launch->request.detaches = false;
		return;
	}
	launch->report.stopped |= launch->command_lives && !launch->report.timed_out;
	if (order.verb == LAUNCH_KILL && launch->phase != KILLING)
		begin_killing(launch);
	else if (launch->phase == RUNNING)
		begin_stopping(launch);
}

static void pass_deadline(Launch *launch)
{
	if (launch->phase == RUNNING) {
		launch->report.timed_out = true;
		begin_stopping(launch);
	} else if (launch->phase == STOPPING) {
		begin_killing(launch);
	} else {
		launch->report.survivors = true;
		launch->report.killed = false;
	}
}

static void await_event(Launch *launch)
{
	uint64_t now_ns = clock_now_ns();

	if (now_ns >= launch->deadline_ns) {
		pass_deadline(launch);
		return;
	}

	uint64_t wait_ns = launch->deadline_ns - now_ns;
	if (launch->phase != RUNNING && wait_ns > RESCAN_NS)
		wait_ns = RESCAN_NS;

	int wait_ms = (int)(wait_ns / NS_PER_MS < INT_MAX ? wait_ns / NS_PER_MS + 1 : INT_MAX);
	struct epoll_event sources[2];
	int ready = epoll_wait(epoll_fd, sources, 2, launch->deadline_ns == NEVER ? -1 : wait_ms);
	struct signalfd_siginfo signal;

	/* With every signal blocked, this is a stop or a freeze. poll() would hide both. */
	if (ready < 0 && errno == EINTR) {
		send_report(&launch->report, LAUNCH_SELF_PAUSED);
	} else if (ready == 2 || (ready == 1 && sources[0].data.fd == children_fd)) {
		if (read(children_fd, &signal, sizeof(signal)) < 0 && errno != EAGAIN)
			quit();
	} else if (ready == 1) {
		receive_order(launch);
	} else if (ready == 0 && launch->phase == KILLING) {
		signal_tree(launch, SIGKILL);
	} else if (ready == 0 && launch->phase == STOPPING && !launch->request.keep_leftovers) {
		/* A process that was forked while the tree was being signalled has missed it. */
		tree_signal_late_children(launch->request.stop_signal);
	}
}

/* For a stop that came while the launcher was not waiting. */
static bool was_continued(void)
{
	sigset_t wanted;

	sigemptyset(&wanted);
	sigaddset(&wanted, SIGCONT);
	return sigtimedwait(&wanted, NULL, &(struct timespec){ 0 }) == SIGCONT;
}

static void supervise(Launch *launch)
{
	LaunchReport *report = &launch->report;

	while (reap(launch) && !report->survivors) {
		if (!launch->command_lives && launch->request.keep_leftovers)
			break;
		if (!launch->command_lives && launch->phase == RUNNING) {
			report->leftovers =
				tree_count(report->leftover_name, sizeof(report->leftover_name));
			begin_stopping(launch);
		}
		if (launch->request.report_clocks)
			launch->waited_ns = read_clocks(getpid()).runqueue_ns;
		await_event(launch);
	}
	terminal_take_back();
	if (report->end_ns == 0)
		report->end_ns = clock_now_ns();
	for (int fd = 0; fd < 3; fd++)
		dup2(null_fd, fd);
	if (was_continued())
		send_report(report, LAUNCH_SELF_PAUSED);
	send_report(report, LAUNCH_ENDED);
}

/* Waking an idle CPU can take a tenth as long as a short command runs. */
static void stay_awake(void)
{
	struct pollfd socket = { LAUNCHER_SOCKET_FD, POLLIN, 0 };
	uint64_t until_ns = clock_now_ns() + AWAKE_NS;

	while (poll(&socket, 1, 0) == 0 && clock_now_ns() < until_ns)
		;
}

static void close_inherited(void)
{
	if (close_range(LAUNCHER_SOCKET_FD + 1, ~0U, 0) == 0)
		return;
	for (long fd = sysconf(_SC_OPEN_MAX); fd > LAUNCHER_SOCKET_FD; fd--)
		close((int)fd);
}

static bool wait_on(int fd)
{
	return epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd,
			 &(struct epoll_event){ EPOLLIN, { .fd = fd } }) == 0;
}

static bool set_up(bool keep_terminal)
{
	/* As the kernel sees it. libc would refuse to reset the signals that it uses itself. */
	const unsigned long default_action[8] = { 0 };
	sigset_t all, child;

	close_inherited();
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	for (int signal = 1; signal < NSIG; signal++)
		syscall(SYS_rt_sigaction, signal, default_action, NULL, NSIG / 8);
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	children_fd = signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK);
	epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	exec_errno = mmap(NULL, sizeof(*exec_errno), PROT_READ | PROT_WRITE,
			  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	prctl(PR_SET_NAME, "perfmnt-launch");
	/* A Ctrl-C is for the supervisor, which ends the run in order. */
	if (keep_terminal && terminal_open())
		setpgid(0, 0);
	else
		setsid();
	return exec_errno != MAP_FAILED && wait_on(children_fd) && wait_on(LAUNCHER_SOCKET_FD) &&
	       null_fd >= 0 && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 &&
	       fcntl(LAUNCHER_SOCKET_FD, F_SETFD, FD_CLOEXEC) == 0;
}

int main(int argc, char **argv)
{
	static const char misuse[] = "perfmnt-launcher is started by perfmnt, not by hand\n";
	struct stat socket;

	if (fstat(LAUNCHER_SOCKET_FD, &socket) < 0 || !S_ISSOCK(socket.st_mode))
		return write(STDERR_FILENO, misuse, sizeof(misuse) - 1) < 0 ? 1 : 2;
	if (!set_up(argc > 1 && strcmp(argv[1], LAUNCHER_KEEP_TERMINAL) == 0))
		return 1;

	/* The supervisor waits for this, so that nothing of the launcher's start is watched. */
	send_report(&(LaunchReport){ 0 }, LAUNCH_ENDED);
	for (;;) {
		Launch launch = { 0 };

		receive_request(&launch.request);
		if (launch.request.verb == LAUNCH_START)
			start_command(&launch);
		else if (launch.request.verb != LAUNCH_SWEEP)
			continue;
		if (launch.command_lives && launch.request.report_start)
			send_report(&launch.report, LAUNCH_STARTED);
		supervise(&launch);
		if (launch.request.stay_awake)
			stay_awake();
	}
}
