/* What a keeper refuses. tests/guest/limits.bats has what it does. */
#include "runner/resources/keeper.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* The size of the reply of a keeper that may not isolate. The request names no CPU. */
static ssize_t ask(size_t request_bytes, KeeperReply *reply)
{
	KeeperRequest request = { .needs = RESOURCE_ISOLATION };
	int ends[2], status;

	g_assert_true(keeper_make_sockets(ends));
	pid_t pid = fork();
	if (pid == 0) {
		close(ends[1]);
		dup2(ends[0], KEEPER_FD);
		keeper_serve(false);
		_exit(0);
	}
	close(ends[0]);
	g_assert_cmpint(send(ends[1], &request, request_bytes, 0), ==, request_bytes);

	ssize_t size = recv(ends[1], reply, sizeof(*reply), 0);
	close(ends[1]);
	g_assert_cmpint(waitpid(pid, &status, 0), ==, pid);
	g_assert_cmpint(status, ==, 0);
	return size;
}

static void it_isolates_only_with_consent(void)
{
	KeeperReply reply;

	g_assert_cmpint(ask(sizeof(KeeperRequest), &reply), ==, sizeof(reply));
	g_assert_cmpint(reply.errnum, ==, EPERM);
	g_assert_nonnull(strstr(reply.text, "administrator"));
}

static void it_ignores_a_short_request(void)
{
	KeeperReply reply;

	g_assert_cmpint(ask(sizeof(uint32_t), &reply), ==, 0);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/keeper/it-isolates-only-with-consent", it_isolates_only_with_consent);
	g_test_add_func("/keeper/it-ignores-a-short-request", it_ignores_a_short_request);
	return g_test_run();
}
