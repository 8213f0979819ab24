/* Precise sampling on an AMD host, whose kernel is played by this program's syscall(). */
#include "collectors/profile/sample-event.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/error.h"
#include "util/io.h"

static bool may_see_kernel;

/* The checks of perf_event_open() and of arch/x86/events/amd/ibs.c, in their order. */
static long open_event(const struct perf_event_attr *attr)
{
	bool excludes = attr->exclude_user || attr->exclude_kernel || attr->exclude_hv ||
			attr->exclude_idle || attr->exclude_host || attr->exclude_guest;

	if (!attr->exclude_kernel && !may_see_kernel)
		errno = EACCES;
	else if (attr->precise_ip && excludes)
		errno = EINVAL;
	else
		return open("/dev/null", O_RDONLY | O_CLOEXEC);
	return -1;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's is reserved */
long syscall(long number, ...)
{
	long (*real)(long, ...), words[6];
	va_list args;

	va_start(args, number);
	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		words[i] = va_arg(args, long);
	va_end(args);
	if (number == SYS_perf_event_open)
		return open_event((const void *)words[0]);
	*(void **)&real = dlsym(RTLD_NEXT, "syscall");
	return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

static bool choose(SampleEvent *event, const char *name, bool as_root, GError **error)
{
	Notes *notes = notes_new();

	may_see_kernel = as_root;

	bool chosen = sample_event_choose(
		event, &(ProfileOptions){ .event = name, .frequency = 99 }, notes, error);
	notes_free(notes);
	return chosen;
}

static void precise_cycles_stay_precise(void)
{
	SampleEvent event;

	g_assert_true(choose(&event, "cycles:p", true, NULL));
	g_assert_cmpint(event.attr.precise_ip, ==, 1);
	g_assert_false(event.attr.exclude_guest);
}

static void plain_cycles_still_leave_out_guests(void)
{
	SampleEvent event;

	g_assert_true(choose(&event, "cycles", true, NULL));
	g_assert_true(event.attr.exclude_guest);
}

static void a_user_is_told_the_way_out(void)
{
	g_autoptr(GError) error = NULL;
	SampleEvent event;

	g_assert_false(choose(&event, "cycles:p", false, &error));
	g_assert_error(error, PERFMNT_ERROR, EINVAL);
	g_assert_nonnull(strstr(error->message, "drop the `p`"));
	g_assert_nonnull(strstr(error->message, "perf_event_paranoid at 1"));
	g_assert_true(choose(&event, "cycles", false, NULL));
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/sample-event/precise-cycles-stay-precise", precise_cycles_stay_precise);
	g_test_add_func("/sample-event/plain-cycles-still-leave-out-guests",
			plain_cycles_still_leave_out_guests);
	g_test_add_func("/sample-event/a-user-is-told-the-way-out", a_user_is_told_the_way_out);
	return g_test_run();
}
