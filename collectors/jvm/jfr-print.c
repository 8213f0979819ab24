#include "collectors/jvm/jfr-print.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/error.h"
#include "util/io.h"

/* Under this number the program gets the recording's directory, which may be in a container. */
#define CHILD_DIR_FD 3

static void prepare_child(G_GNUC_UNUSED void *data)
{
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static bool spawn(const JfrFile *file, JfrEvent event, int stderr_fd, pid_t *pid, int *stdout_fd,
		  GError **error)
{
	g_autofree char *own =
		file->java_home ? g_build_filename(file->java_home, "bin", "jfr", NULL) : NULL;
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d/%s", CHILD_DIR_FD, file->name);
	/* Without --stack-depth, it prints five frames. */
	const char *argv[] = { own && access(own, X_OK) == 0 ? own : "jfr",
			       "print",
			       "--json",
			       "--stack-depth",
			       G_STRINGIFY(JFR_STACK_DEPTH),
			       "--events",
			       jfr_event_types(event),
			       path,
			       NULL };
	g_auto(GStrv) env = g_strdupv(file->env);
	g_autoptr(GError) cause = NULL;

	/* The options for the measured JVM could make this one print more, or load an agent. */
	env = g_environ_unsetenv(g_environ_unsetenv(env, "JAVA_TOOL_OPTIONS"), "_JAVA_OPTIONS");
	return g_spawn_async_with_pipes_and_fds(
		       NULL, argv, (const char *const *)env,
		       G_SPAWN_SEARCH_PATH_FROM_ENVP | G_SPAWN_DO_NOT_REAP_CHILD |
			       G_SPAWN_STDIN_FROM_DEV_NULL | G_SPAWN_CLOEXEC_PIPES,
		       prepare_child, NULL, -1, -1, stderr_fd, &file->dir_fd,
		       &(int){ CHILD_DIR_FD }, 1, pid, NULL, stdout_fd, NULL, &cause) ||
	       fail(error, ENOENT,
		    "there is no `jfr` program %s%s%son the PATH; install a full JDK of that "
		    "version or a later one, and put its bin directory on the PATH (%s)",
		    own ? "at " : "", own ? own : "", own ? " or " : "", cause->message);
}

bool jfr_print(const JfrFile *file, const JfrQuery *query, StackTree *tree, JfrSummary *summary,
	       GError **error)
{
	auto_close int stderr_fd = memfd_create("jfr-stderr", MFD_CLOEXEC);
	int stdout_fd = -1;
	pid_t pid = 0;
	char complaint[300] = "";

	if (stderr_fd < 0)
		return fail_errno(error, "cannot run `jfr`");
	if (!spawn(file, query->event, stderr_fd, &pid, &stdout_fd, error))
		return false;

	FILE *json = fdopen(stdout_fd, "r");
	bool read = json ? jfr_read(json, query, tree, summary, error)
			 : fail_errno(error, "cannot read from `jfr`");

	/* It ignores a closed pipe. After the end of the JSON, it would only clean up and exit. */
	if (!read)
		kill(pid, SIGKILL);
	if (json)
		fclose(json);
	else
		close(stdout_fd);
	while (waitpid(pid, NULL, 0) < 0 && errno == EINTR)
		continue;
	if (!read && pread(stderr_fd, complaint, sizeof(complaint) - 1, 0) > 0)
		g_prefix_error(error, "`jfr` said \"%s\", and ",
			       g_strdelimit(g_strstrip(complaint), "\n", ' '));
	return read;
}
