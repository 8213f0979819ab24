#include "util/time-namespace.h"

#include <string.h>

#include "util/clock.h"
#include "util/io.h"

static int64_t read_offset_ns(void)
{
	g_autofree char *text = io_read_value("/proc/self/timens_offsets");
	char *next = text ? strstr(text, "monotonic") : NULL;

	if (!next)
		return 0;

	int64_t seconds = g_ascii_strtoll(next + strlen("monotonic"), &next, 10);
	return seconds * (int64_t)NS_PER_S + g_ascii_strtoll(next, NULL, 10);
}

static uint64_t offset_ns(void)
{
	static int64_t offset;
	static gsize known;

	if (g_once_init_enter(&known)) {
		offset = read_offset_ns();
		g_once_init_leave(&known, 1);
	}
	return (uint64_t)offset;
}

uint64_t time_namespace_from_kernel(uint64_t kernel_ns)
{
	return kernel_ns + offset_ns();
}

uint64_t time_namespace_to_kernel(uint64_t own_ns)
{
	return own_ns - offset_ns();
}
