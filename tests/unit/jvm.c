/* Against stand-ins that have only some of the signs of a JVM. Real ones are in e2e/jvm.bats. */
#include "collectors/jvm.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/error.h"

typedef struct {
	/* The names of the libraries that it maps, and of its thread. */
	const char *libraries[2], *thread;
	bool catches_sigquit;
	int expected_error;
} StandIn;

static void write_javacore(int signal_number G_GNUC_UNUSED)
{
	g_autofree char *name = g_strdup_printf("javacore.20250101.120000.%d.0001.txt", getpid());

	g_file_set_contents(name, "0SECTION TITLE\nNULL ----- END OF DUMP -----\n", -1, NULL);
}

static void pose(const StandIn *stand_in, const char *dir, int ready_fd)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (size_t i = 0; i < 2 && stand_in->libraries[i]; i++)
		if (mmap(NULL, 1, PROT_READ, MAP_SHARED, memfd_create(stand_in->libraries[i], 0),
			 0) == MAP_FAILED)
			_exit(1);
	signal(SIGQUIT, stand_in->catches_sigquit ? write_javacore : SIG_DFL);
	prctl(PR_SET_NAME, stand_in->thread);
	if (chdir(dir) < 0 || write(ready_fd, "", 1) != 1)
		_exit(1);
	for (;;)
		pause();
}

static void is_asked_only_when_safe(const void *data)
{
	const StandIn *stand_in = data;
	g_autofree char *dir = g_dir_make_tmp("perfmnt-jvm.XXXXXX", NULL);
	g_autoptr(GError) error = NULL;
	int ready[2], status;
	char byte;

	g_assert_no_errno(pipe(ready));

	pid_t pid = fork();
	if (pid == 0)
		pose(stand_in, dir, ready[1]);
	close(ready[1]);
	g_assert_cmpint(read(ready[0], &byte, 1), ==, 1);
	close(ready[0]);

	g_autoptr(GString) dump = jvm_thread_dump(pid, &error);
	if (stand_in->expected_error)
		g_assert_error(error, PERFMNT_ERROR, stand_in->expected_error);
	else
		g_assert_true(dump && g_str_has_prefix(dump->str, "0SECTION TITLE"));
	g_assert_false(jvm_write_perf_map(pid, NULL));

	/* A pending SIGQUIT would be delivered first, as its number is lower. */
	kill(pid, SIGTERM);
	waitpid(pid, &status, 0);
	g_assert_cmpint(WTERMSIG(status), ==, SIGTERM);
	/* It is empty: no javacore was provoked, or it was taken away. */
	g_assert_no_errno(rmdir(dir));
}

int main(int argc, char **argv)
{
	static const struct {
		const char *path;
		StandIn stand_in;
	} cases[] = {
		{ "/jvm/not-one", { { NULL }, "Signal Dispatch", true, ENOTSUP } },
		{ "/jvm/no-handler-yet", { { "/libjvm.so" }, "Signal Dispatch", false, EAGAIN } },
		{ "/jvm/no-dispatcher-yet", { { "/libjvm.so" }, "java", true, EAGAIN } },
		{ "/jvm/openj9-with-xrs",
		  { { "/libjvm.so", "/libj9vm29.so" }, "Signal Reporter", false, EAGAIN } },
		{ "/jvm/openj9",
		  { { "/libjvm.so", "/libj9vm29.so" }, "Signal Reporter", true, 0 } },
	};

	g_test_init(&argc, &argv, NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		g_test_add_data_func(cases[i].path, &cases[i].stand_in, is_asked_only_when_safe);
	return g_test_run();
}
