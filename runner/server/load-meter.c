#include "runner/server/load-meter.h"

#include <math.h>

#include "util/clock.h"
#include "util/proc.h"

/* Each sample replaces the last and takes CPU time from the load, so the gap between them grows. */
#define FIRST_SAMPLE_NS (200 * NS_PER_MS)
#define SAMPLE_GAP_MAX_NS (10 * NS_PER_S)

void load_meter_init(LoadMeter *meter, pid_t launcher)
{
	uint64_t now_ns = clock_now_ns();

	*meter = (LoadMeter){ launcher, now_ns, now_ns + FIRST_SAMPLE_NS, NAN };
}

/* The time that it ran, and that it waited for a CPU. */
static uint64_t runnable_ns(pid_t pid, pid_t tid)
{
	uint64_t running_ns, waiting_ns;
	ProcStat stat;

	if (proc_read_schedstat(pid, tid, &running_ns, &waiting_ns))
		return running_ns + waiting_ns;
	return proc_read_stat(pid, tid, &stat) ? stat.user_ns + stat.system_ns : 0;
}

void load_meter_poll(LoadMeter *meter)
{
	uint64_t busiest_ns = 0;

	if (clock_now_ns() < meter->due_ns)
		return;

	g_autoptr(GArray) pids = proc_list_descendants(meter->launcher);
	for (unsigned i = 0; i < pids->len; i++) {
		pid_t pid = g_array_index(pids, pid_t, i);
		g_autoptr(GArray) tids = proc_list_threads(pid);

		for (unsigned j = 0; j < tids->len; j++) {
			uint64_t ns = runnable_ns(pid, g_array_index(tids, pid_t, j));

			busiest_ns = MAX(busiest_ns, ns);
		}
	}

	uint64_t now_ns = clock_now_ns(), elapsed_ns = now_ns - meter->start_ns;
	if (busiest_ns > 0)
		meter->busiest_thread = (double)busiest_ns / (double)elapsed_ns;
	meter->due_ns = now_ns + MIN(elapsed_ns, SAMPLE_GAP_MAX_NS);
}

double load_meter_busy_ratio(const LoadMeter *meter, const LaunchReport *end, const CpuList *cpus)
{
	uint64_t elapsed_ns = end->end_ns - end->start_ns;

	if (elapsed_ns < FIRST_SAMPLE_NS)
		return NAN;

	double all = (double)(end->user_ns + end->system_ns) /
		     ((double)elapsed_ns * cpu_list_count(cpus));
	return fmin(fmax(all, meter->busiest_thread), 1);
}
