/* A suspend of the machine, which the monotonic clock leaves out and the boot clock does not. */
#include "runner/checks/check.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/units.h"

static void *suspend_open(const RunContext *context G_GNUC_UNUSED, const Plan *plan G_GNUC_UNUSED)
{
	return g_new0(int64_t, 1);
}

/* Here and at the end, the order of the readings makes a delay between them count against it. */
static void suspend_begin(void *state, const CheckSubject *subject G_GNUC_UNUSED)
{
	uint64_t monotonic_ns = clock_now_ns();

	*(int64_t *)state = (int64_t)(clock_read_ns(CLOCK_BOOTTIME) - monotonic_ns);
}

static bool suspend_end(void *state, const CheckSubject *subject G_GNUC_UNUSED, GError **error)
{
	uint64_t boot_ns = clock_read_ns(CLOCK_BOOTTIME);
	int64_t asleep_ns = (int64_t)(boot_ns - clock_now_ns()) - *(int64_t *)state;

	return asleep_ns < (int64_t)NS_PER_MS ||
	       fail(error, EDISTURBED,
		    "the machine was suspended for %s (systemd-inhibit prevents that)",
		    units_seconds(ns_to_seconds((uint64_t)asleep_ns)).text);
}

const Check suspend_check = {
	.open = suspend_open,
	.begin = suspend_begin,
	.end = suspend_end,
	.close = g_free,
};
