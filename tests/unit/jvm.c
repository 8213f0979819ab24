/* Against stand-ins that have only some of the signs of a JVM. Real ones are in e2e/jvm.bats. */
#include "collectors/jvm/jvm.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/error.h"
#include "util/io.h"

typedef struct {
	/* The names of the libraries that it maps, and of its thread. */
	const char *libraries[2], *thread;
	void (*on_sigquit)(int signal_number);
	/* One of the two: the errno, or how the dump starts. */
	int expected_error;
	const char *expected_dump;
} StandIn;

static void write_javacore(int signal_number G_GNUC_UNUSED)
{
	g_autofree char *name = g_strdup_printf("javacore.20250101.120000.%d.0001.txt", getpid());

	g_file_set_contents(name, "0SECTION TITLE\nNULL ----- END OF DUMP -----\n", -1, NULL);
}

/* As HotSpot does on SIGQUIT, as far as one request goes. */
static void serve_attach(int signal_number G_GNUC_UNUSED)
{
	static const char reply[] = "0\nFull thread dump\n";
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	g_autofree char *path = g_strdup_printf("/tmp/.java_pid%d", getpid());
	auto_close int listener = socket(AF_UNIX, SOCK_STREAM, 0);
	char request[256];

	/* It gets its name only once it listens. */
	g_snprintf(address.sun_path, sizeof(address.sun_path), "%s.tmp", path);
	if (bind(listener, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    listen(listener, 1) < 0 || rename(address.sun_path, path) < 0)
		_exit(1);

	auto_close int fd = accept(listener, NULL, NULL);
	unlink(path);
	if (read(fd, request, sizeof(request)) <= 0 || !io_write_all(fd, reply, strlen(reply)))
		_exit(1);
}

static void pose(const StandIn *stand_in, const char *dir, int ready_fd)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (size_t i = 0; i < 2 && stand_in->libraries[i]; i++)
		if (mmap(NULL, 1, PROT_READ, MAP_SHARED, memfd_create(stand_in->libraries[i], 0),
			 0) == MAP_FAILED)
			_exit(1);
	signal(SIGQUIT, stand_in->on_sigquit);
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
		g_assert_true(dump && g_str_has_prefix(dump->str, stand_in->expected_dump));
	if (stand_in->on_sigquit != serve_attach)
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
		{ "/jvm/not-one", { { NULL }, "Signal Dispatch", write_javacore, ENOTSUP, NULL } },
		{ "/jvm/no-handler-yet",
		  { { "/libjvm.so" }, "Signal Dispatch", SIG_DFL, EAGAIN, NULL } },
		{ "/jvm/no-dispatcher-yet",
		  { { "/libjvm.so" }, "java", write_javacore, EAGAIN, NULL } },
		{ "/jvm/openj9-with-xrs",
		  { { "/libjvm.so", "/libj9vm29.so" }, "Signal Reporter", SIG_DFL, EAGAIN, NULL } },
		{ "/jvm/openj9",
		  { { "/libjvm.so", "/libj9vm29.so" },
		    "Signal Reporter",
		    write_javacore,
		    0,
		    "0SECTION TITLE" } },
		{ "/jvm/hotspot",
		  { { "/libjvm.so" }, "Signal Dispatch", serve_attach, 0, "Full thread" } },
		{ "/jvm/hotspot-26",
		  { { "/libjvm.so" }, "Signal ..atcher", serve_attach, 0, "Full thread" } },
		{ "/jvm/hotspot-26-split-elsewhere",
		  { { "/libjvm.so" }, "Signal..atcher", serve_attach, 0, "Full thread" } },
		{ "/jvm/another-cut-name",
		  { { "/libjvm.so" }, "Signal ..andler", write_javacore, EAGAIN, NULL } },
	};

	g_test_init(&argc, &argv, NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		g_test_add_data_func(cases[i].path, &cases[i].stand_in, is_asked_only_when_safe);
	return g_test_run();
}
