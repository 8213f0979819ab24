#include "collectors/perf/perf-event.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/io.h"

#define SPARE_DESCRIPTORS 64
/* At some microseconds each, more would hold up an attachment for too long. */
#define EVENTS_AT_ONCE_MAX 40000

int perf_event_open_in_group(struct perf_event_attr *attr, pid_t pid, int cpu, int leader_fd)
{
	attr->size = sizeof(*attr);
	return (int)syscall(SYS_perf_event_open, attr, pid, cpu, leader_fd, PERF_FLAG_FD_CLOEXEC);
}

int perf_event_open_fd(struct perf_event_attr *attr, pid_t pid, int cpu)
{
	return perf_event_open_in_group(attr, pid, cpu, -1);
}

struct perf_event_attr perf_event_dummy(void)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
}

int perf_event_anchor(pid_t launcher)
{
	struct perf_event_attr attr = perf_event_dummy();

	attr.disabled = 1;
	return perf_event_open_fd(&attr, launcher, -1);
}

int perf_event_hardware_anchor(pid_t launcher, struct perf_event_attr attr, int cpu)
{
	attr.disabled = 1;
	return perf_event_open_fd(&attr, launcher, cpu);
}

static char *explain_refusal(const struct perf_event_attr *attr, pid_t pid)
{
	g_autofree char *setting = io_read_value("/proc/sys/kernel/perf_event_paranoid");
	int needed = pid < 0 ? 0 : attr->exclude_kernel ? 2 : 1;

	if (setting && atoi(setting) > needed && geteuid() != 0)
		return g_strdup_printf("kernel.perf_event_paranoid is %s; set it to %d or lower, "
				       "or run as root or with CAP_PERFMON",
				       setting, needed);
	return g_strdup_printf("perf_event_open is forbidden here; it needs "
			       "kernel.perf_event_paranoid at %d or lower, or CAP_PERFMON, and a "
			       "seccomp or security policy that allows it",
			       needed);
}

char *perf_event_explain(int errnum, const struct perf_event_attr *attr, pid_t pid)
{
	switch (errnum) {
	case EACCES:
	case EPERM:
		return explain_refusal(attr, pid);
	case ENOSYS:
		return g_strdup("this kernel or sandbox has no perf_event_open");
	case ENOENT:
	case ENODEV:
	case EOPNOTSUPP:
		return g_strdup("this host has no such counter (virtual machines often have no "
				"hardware counters)");
	case EMFILE:
	case ENFILE:
		return g_strdup("there are too few file descriptors; raise `ulimit -n`, or choose "
				"fewer CPUs or events");
	case EINVAL:
		return g_strdup(
			pid < 0 ? "the kernel does not accept its encoding"
				: "the kernel does not accept it for a process; some events "
				  "need `scope = system`");
	default:
		return g_strdup(g_strerror(errnum));
	}
}

size_t perf_event_budget(void)
{
	g_autoptr(GDir) dir = g_dir_open("/proc/self/fd", 0, NULL);
	size_t used = SPARE_DESCRIPTORS;
	struct rlimit limit;

	while (dir && g_dir_read_name(dir))
		used++;
	if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur <= used)
		return 0;
	return MIN(limit.rlim_cur - used, EVENTS_AT_ONCE_MAX);
}
