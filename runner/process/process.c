#include "runner/process/process.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "runner/process/command-line.h"
#include "runner/process/cpu-loss.h"
#include "runner/process/pauses.h"
#include "util/background.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/io.h"
#include "util/proc.h"
#include "util/units.h"

G_STATIC_ASSERT(sizeof(CpuList) == LAUNCH_MASK_BYTES);

struct process {
	/* What the launcher is to be sent, until it has been. @input_fd is -1 for /dev/null. */
	LaunchRequest request;
	GString *body;
	int input_fd;
	/* -1 unless standard output goes to a file. */
	int output_fd;
	bool inherits_output;
	/* NULL unless it runs. */
	Launcher *launcher;
	char *subject, *program, *dir;
	Output *out, *err;
	LaunchReport report;
	/* What it is to be pinned to, and what its launcher had when it ended. */
	CpuList cpus, final_cpus;
	bool launcher_died;
};

/* The launcher has the command's mask, and is subject to the same cpuset. */
static CpuList read_cpus(const Process *process)
{
	CpuList cpus;

	return cpu_list_get_affinity(&cpus, launcher_pid(process->launcher)) ? cpus : process->cpus;
}

static void on_report(void *data, const LaunchReport *report)
{
	Process *process = data;

	if (report && launch_news_is_pause(report->news)) {
		if (process->subject && report->news == LAUNCH_COMMAND_PAUSED)
			pauses_note(process->subject, "was stopped by a signal");
		else if (process->subject)
			pauses_note("perfmnt's launcher", "was stopped or frozen");
		return;
	}
	if (report)
		process->report = *report;
	if (report && report->news == LAUNCH_STARTED)
		return;
	if (!report) {
		process->launcher_died = true;
		process->report.end_ns = clock_now_ns();
	}
	process->final_cpus = read_cpus(process);
	launcher_listen(g_steal_pointer(&process->launcher), NULL, NULL);
	if (process->out) {
		output_drain(process->out);
		output_drain(process->err);
	}
}

static char *path_from_dir(const ProcessOptions *options, const char *path)
{
	return g_path_is_absolute(path) ? g_strdup(path)
					: g_build_filename(options->dir, path, NULL);
}

static int open_output_file(const ProcessOptions *options, GError **error)
{
	g_autofree char *path = path_from_dir(options, options->output_file);
	auto_close int fd =
		open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NONBLOCK | O_NOCTTY,
		     0666 & ~options->umask);

	if (fd >= 0 && fcntl(fd, F_SETFL, 0) == 0)
		return g_steal_fd(&fd);
	fail_errno(error, "cannot write the output to %s", path);
	return -1;
}

static int open_input(const ProcessOptions *options, GError **error)
{
	g_autofree char *path = path_from_dir(options, options->input);
	/* A FIFO with no writer would block the open. */
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct stat status;

	if (fd >= 0 && fstat(fd, &status) == 0 && S_ISDIR(status.st_mode))
		errno = EISDIR;
	else if (fd >= 0 && fcntl(fd, F_SETFL, 0) == 0)
		return g_steal_fd(&fd);
	fail_errno(error, "cannot read the input %s", path);
	return -1;
}

static unsigned append_strings(GString *body, char **strings)
{
	unsigned count = 0;

	for (; strings[count]; count++)
		g_string_append_len(body, strings[count], (gssize)strlen(strings[count]) + 1);
	return count;
}

static void write_request(Process *process, const ProcessOptions *options, char **argv)
{
	static const CpuList no_nodes;
	const CpuList *nodes = options->memory_nodes ? options->memory_nodes : &no_nodes;
	GString *body = process->body = g_string_sized_new(16384);

	process->request = (LaunchRequest){
		.verb = LAUNCH_START,
		.umask = options->umask,
		.stop_signal = options->stop_signal,
		.timeout_ns = options->timeout_ns,
		.stop_timeout_ns = options->stop_timeout_ns,
		.report_start = options->report_start,
		.report_clocks = options->report_clocks,
		.stay_awake = options->stay_awake,
		.keep_leftovers = options->keep_leftovers,
		.detaches = options->detaches,

		.needs_cpus = options->subject != NULL,
	};
	g_string_append_len(body, (const char *)options->cpus, sizeof(CpuList));
	g_string_append_len(body, (const char *)nodes, sizeof(CpuList));
	append_strings(body, (char *[]){ process->dir, process->program,
					 options->cgroup ? (char *)options->cgroup : "", NULL });
	process->request.argc = append_strings(body, argv);
	process->request.envc = append_strings(body, options->env);
	process->request.size = body->len;
}

static bool open_outputs(Process *process, const ProcessOptions *options, GError **error)
{
	bool is_read = options->reader || options->copy_bytes;

	process->inherits_output = options->inherits_output && !is_read;
	if (options->output_file && (process->output_fd = open_output_file(options, error)) < 0)
		return false;
	if (process->inherits_output || (!options->keep_bytes && !is_read))
		return true;
	process->out = output_new(options->keep_bytes,
				  options->stdout_reader ? options->stdout_reader : options->reader,
				  options->reader_data, error);
	if (process->out)
		process->err = output_new(options->keep_bytes, options->reader,
					  options->reader_data, error);
	if (process->out && options->copy_bytes)
		output_copy_to(process->out, options->copy_fd, options->copy_bytes);
	return process->err;
}

Process *process_new(const ProcessOptions *options, GError **error)
{
	g_auto(GStrv) argv = command_line_split(options->command, options->shell, error);
	g_autoptr(Process) process = g_new0(Process, 1);

	process->input_fd = process->output_fd = -1;
	if (!argv)
		return NULL;
	process->subject = g_strdup(options->subject);
	process->cpus = process->final_cpus = *options->cpus;
	process->dir = g_strdup(options->dir);
	process->program = command_line_find_program(argv[0], options->dir, options->env, error);
	if (!process->program || !open_outputs(process, options, error))
		return NULL;
	if (options->input && (process->input_fd = open_input(options, error)) < 0)
		return NULL;
	write_request(process, options, argv);
	return g_steal_pointer(&process);
}

bool process_launch(Process *process, Launcher *launcher, GError **error)
{
	static int null_fd = -1;

	if (null_fd < 0 && (null_fd = open("/dev/null", O_RDWR | O_CLOEXEC)) < 0)
		return fail_errno(error, "cannot open /dev/null");

	int fds[] = {
		process->input_fd >= 0 ? process->input_fd : null_fd,
		process->out ? output_write_fd(process->out) : null_fd,
		process->err ? output_write_fd(process->err) : null_fd,
	};
	if (process->inherits_output) {
		fds[STDOUT_FILENO] = STDOUT_FILENO;
		fds[STDERR_FILENO] = STDERR_FILENO;
	}
	if (process->output_fd >= 0)
		fds[STDOUT_FILENO] = process->output_fd;
	if (!launcher_send(launcher, &process->request, process->body->str, fds, error))
		return false;
	process->launcher = launcher;
	launcher_listen(launcher, on_report, process);
	close_if_open(&process->input_fd);
	return true;
}

Process *process_start(Launcher *launcher, const ProcessOptions *options, GError **error)
{
	g_autoptr(Process) process = process_new(options, error);

	return process && process_launch(process, launcher, error) ? g_steal_pointer(&process)
								   : NULL;
}

void process_free(Process *process)
{
	if (!process)
		return;
	process_kill(process);
	while (!process_has_ended(process))
		g_main_context_iteration(NULL, TRUE);
	output_free(process->out);
	output_free(process->err);
	close_if_open(&process->output_fd);
	close_if_open(&process->input_fd);
	if (process->body)
		g_string_free(process->body, TRUE);
	g_free(process->subject);
	g_free(process->program);
	g_free(process->dir);
	g_free(process);
}

bool process_has_ended(const Process *process)
{
	return !process->launcher;
}

const LaunchReport *process_report(const Process *process)
{
	return &process->report;
}

const char *process_program(const Process *process)
{
	return process->program;
}

/* If the launcher has died, its closed socket ends the process. */
static void order(Process *process, LaunchVerb verb)
{
	if (process->launcher)
		launcher_send(process->launcher, &(LaunchRequest){ .verb = verb }, NULL, NULL,
			      NULL);
}

bool process_follow(Process *process, pid_t pid, GError **error)
{
	g_autoptr(GArray) tree =
		process->launcher ? proc_list_descendants(launcher_pid(process->launcher)) : NULL;

	if (!tree || !proc_list_has(tree, pid))
		return fail(error, ESRCH,
			    "%d is no process that the command started; for one that a service "
			    "manager starts, use \"attach\"",
			    pid);
	process->report.pid = pid;
	return launcher_send(process->launcher,
			     &(LaunchRequest){ .verb = LAUNCH_FOLLOW, .pid = pid }, NULL, NULL,
			     error);
}

bool process_check_followed(const Process *process, GError **error)
{
	ProcStat stat;

	return !process->request.detaches || proc_read_stat(process->report.pid, 0, &stat) ||
	       fail(error, ECHILD, "%s has gone: its pidfile named process %d, which has exited",
		    process->subject, process->report.pid);
}

void process_stop(Process *process)
{
	order(process, LAUNCH_STOP);
}

void process_kill(Process *process)
{
	order(process, LAUNCH_KILL);
}

int process_exit_code(const Process *process)
{
	int status = process->report.wait_status;

	if (process->launcher || process->launcher_died || process->report.fault ||
	    !process->report.pid)
		return -1;
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

bool process_succeeded(const Process *process, const CpuList *ok_exit)
{
	int code = process_exit_code(process);

	if (code < 0 || process->report.timed_out || process->report.survivors)
		return false;
	return ok_exit ? cpu_list_has(ok_exit, code) : code == 0;
}

static void describe_fault(const Process *process, GString *out)
{
	int errnum = process->report.errnum;
	const char *cause = g_strerror(errnum);
	g_autofree char *loss = cpu_loss_describe(&process->cpus, &process->final_cpus);

	g_string_append(out, "could not be started: ");
	if (process->report.fault == LAUNCH_FAULT_CPUS)
		g_string_append_printf(out, "cannot pin it to its CPUs: %s", loss ? loss : cause);
	else if (process->report.fault == LAUNCH_FAULT_NODES)
		g_string_append_printf(out, "cannot bind it to memory-nodes: %s", cause);
	else if (process->report.fault == LAUNCH_FAULT_CGROUP)
		g_string_append_printf(out, "cannot put it in its cgroup: %s%s", cause,
				       errnum == ENOSYS	  ? "; limits need clone3, of Linux 5.7"
				       : errnum == EAGAIN ? "; " TASK_LIMIT_ADVICE
							  : "");
	else if (process->report.fault == LAUNCH_FAULT_DIR)
		g_string_append_printf(out, "cannot enter %s: %s; set \"dir\"", process->dir,
				       cause);
	else
		g_string_append_printf(out, "cannot execute %s: %s%s", process->program, cause,
				       errnum == ENOEXEC  ? "; a script needs a #! line"
				       : errnum == ENOENT ? "; check the interpreter on its #! line"
				       : errnum == EACCES ? "; check that it is an executable file"
				       : errnum == EAGAIN ? "; " TASK_LIMIT_ADVICE
							  : "");
}

char *process_describe_end(const Process *process)
{
	const LaunchReport *report = &process->report;
	GString *out = g_string_new(NULL);
	int status = report->wait_status;

	if (process->launcher_died)
		g_string_append(out, "was lost, as perfmnt's launcher was killed");
	else if (report->fault)
		describe_fault(process, out);
	else if (report->survivors)
		g_string_append(out, "left processes that could not be killed; end them by hand");
	else if (report->timed_out)
		g_string_append_printf(
			out, "timed out: it ran past its timeout of %s",
			units_seconds(ns_to_seconds(process->request.timeout_ns)).text);
	else if (WIFSIGNALED(status) && sigabbrev_np(WTERMSIG(status)))
		g_string_append_printf(out, "was killed by SIG%s", sigabbrev_np(WTERMSIG(status)));
	else if (WIFSIGNALED(status))
		g_string_append_printf(out, "was killed by signal %d", WTERMSIG(status));
	else
		g_string_append_printf(out, "exited with status %d", WEXITSTATUS(status));

	g_autofree char *words = process->err ? output_last_words(process->err) : NULL;
	if (!words && process->out)
		words = output_last_words(process->out);
	if (words)
		g_string_append_printf(out, ": %s", words);
	return g_string_free(out, FALSE);
}

bool process_check_cpus(const Process *process, GError **error)
{
	CpuList granted = process->launcher ? read_cpus(process) : process->final_cpus;
	g_autofree char *loss =
		process->report.fault ? NULL : cpu_loss_describe(&process->cpus, &granted);

	return !loss ||
	       fail(error, EDISTURBED, "the CPUs of %s changed: %s", process->subject, loss);
}

void process_warn_of_refusal(const Process *process, Warnings *warnings, unsigned iteration)
{
	if (!process->report.refused)
		return;

	g_autofree char *topic = g_strconcat("refused ", process->subject, NULL);
	warnings_add(warnings, topic, iteration,
		     "perfmnt may not signal a process of %s, which runs as another user, and "
		     "could only wait for it; start the run as that user, or as root",
		     process->subject);
}

Output *process_stdout(const Process *process)
{
	return process->out;
}

Output *process_stderr(const Process *process)
{
	return process->err;
}

bool process_save_output(Process *process, int dir_fd, const char *prefix, GError **error)
{
	g_autofree char *out = g_strconcat(prefix, "stdout", NULL);
	g_autofree char *err = g_strconcat(prefix, "stderr", NULL);

	return !process->out || (output_save(process->out, dir_fd, out, error) &&
				 output_save(process->err, dir_fd, err, error));
}

bool process_check_output(const Process *process, GError **error)
{
	return !process || !process->out ||
	       (output_check(process->out, error) && output_check(process->err, error));
}
