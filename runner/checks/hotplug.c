/*
 * A CPU that goes offline and comes back leaves no trace in an affinity mask. But its topology
 * files in sysfs are removed meanwhile, and one that was open stays dead.
 */
#include <poll.h>
#include <unistd.h>

#include "runner/checks/check.h"
#include "util/error.h"
#include "util/io.h"

typedef struct {
	CpuList cpus;
	unsigned count;
	/* One for each of @cpus, in order. Its descriptor is -1 while that CPU is offline. */
	struct pollfd files[];
} Hotplug;

static int open_topology(int cpu)
{
	g_autofree char *path =
		g_strdup_printf("/sys/devices/system/cpu/cpu%d/topology/core_id", cpu);
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	char text[32];

	/* Until it has been read, poll() takes it for changed. */
	return fd >= 0 && read(fd, text, sizeof(text)) > 0 ? g_steal_fd(&fd) : -1;
}

static void *hotplug_open(const RunContext *context G_GNUC_UNUSED, const Plan *plan)
{
	CpuList wanted = *plan_cpus(plan);

	cpu_list_unite(&wanted, plan_claimed_cpus(plan));

	Hotplug *hotplug =
		g_malloc0(sizeof(Hotplug) + cpu_list_count(&wanted) * sizeof(struct pollfd));
	cpu_list_foreach(cpu, &wanted) {
		int fd = open_topology(cpu);

		if (fd < 0)
			continue;
		cpu_list_add(&hotplug->cpus, cpu);
		hotplug->files[hotplug->count++] = (struct pollfd){ fd, POLLPRI, 0 };
	}
	return hotplug;
}

/* Those that have gone offline since the last call. */
static CpuList find_gone(Hotplug *hotplug)
{
	struct pollfd *file = hotplug->files;
	CpuList gone = { 0 };

	poll(hotplug->files, hotplug->count, 0);
	cpu_list_foreach(cpu, &hotplug->cpus) {
		if (file->revents) {
			cpu_list_add(&gone, cpu);
			close_if_open(&file->fd);
		}
		if (file->fd < 0)
			*file = (struct pollfd){ open_topology(cpu), POLLPRI, 0 };
		file++;
	}
	return gone;
}

static void hotplug_begin(void *state, const CheckSubject *subject G_GNUC_UNUSED)
{
	find_gone(state);
}

static bool hotplug_end(void *state, const CheckSubject *subject G_GNUC_UNUSED, GError **error)
{
	CpuList gone = find_gone(state);

	if (cpu_list_next(&gone, 0) < 0)
		return true;

	g_autofree char *list = cpu_list_format(&gone);
	return fail(error, EDISTURBED, "CPU %s went offline", list);
}

static void hotplug_close(void *state)
{
	Hotplug *hotplug = state;

	for (unsigned i = 0; i < hotplug->count; i++)
		close_if_open(&hotplug->files[i].fd);
	g_free(hotplug);
}

const Check hotplug_check = {
	.open = hotplug_open,
	.begin = hotplug_begin,
	.end = hotplug_end,
	.close = hotplug_close,
};
