/* A suspend moves the boot clock ahead of the monotonic one, and so can a time namespace. */
#include <sched.h>
#include <string.h>

#include "runner/checks/check.h"
#include "util/error.h"
#include "util/io.h"

static bool advance_boot_clock_by_a_minute(void)
{
	if (unshare(CLONE_NEWUSER | CLONE_NEWTIME) < 0)
		return false;

	auto_close int offsets = open("/proc/self/timens_offsets", O_WRONLY | O_CLOEXEC);
	auto_close int namespace = open("/proc/self/ns/time_for_children", O_RDONLY | O_CLOEXEC);
	const char *line = "boottime 60 0";
	return io_write_all(offsets, line, strlen(line)) && setns(namespace, CLONE_NEWTIME) == 0;
}

static void only_an_iteration_with_a_suspend_is_disturbed(void)
{
	g_autofree void *state = suspend_check.open(NULL, NULL);
	g_autoptr(GError) error = NULL;

	suspend_check.begin(state, NULL);
	if (!advance_boot_clock_by_a_minute()) {
		g_test_skip("cannot enter a time namespace");
		return;
	}
	g_assert_false(suspend_check.end(state, NULL, &error));
	g_assert_error(error, PERFMNT_ERROR, EDISTURBED);
	g_assert_nonnull(strstr(error->message, "suspended for 60.0 s"));

	suspend_check.begin(state, NULL);
	g_usleep(20000);
	g_assert_true(suspend_check.end(state, NULL, NULL));
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/suspend/only-an-iteration-with-a-suspend-is-disturbed",
			only_an_iteration_with_a_suspend_is_disturbed);
	return g_test_run();
}
