#include "collectors/checks/switch-cost.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include "results/analysis/statistics.h"
#include "util/background.h"
#include "util/clock.h"
#include "util/cpu-list.h"
#include "util/io.h"

#define BATCHES 5
#define ROUNDS 50

typedef struct {
	int there[2], back[2];
} Pipes;

static void *echo(void *data)
{
	const Pipes *pipes = data;
	char byte;

	while (read(pipes->there[0], &byte, 1) == 1 && write(pipes->back[1], &byte, 1) == 1)
		continue;
	return NULL;
}

/* A round is two switches, of which this thread pays half. */
static double time_batch(const Pipes *pipes)
{
	uint64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	char byte = 0;

	for (unsigned i = 0; i < ROUNDS; i++)
		if (write(pipes->there[1], &byte, 1) != 1 || read(pipes->back[0], &byte, 1) != 1)
			return 0;
	return (double)(clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / ROUNDS;
}

static double time_ping_pong(Pipes *pipes)
{
	GThread *partner = background_try("switch-cost", echo, pipes, NULL);
	double costs[BATCHES];

	if (!partner)
		return 0;
	for (unsigned i = 0; i < BATCHES; i++)
		costs[i] = time_batch(pipes);
	close_if_open(&pipes->there[1]);
	g_thread_join(partner);
	return statistics_describe(costs, BATCHES).median;
}

double switch_cost_measure(void)
{
	Pipes pipes = { { -1, -1 }, { -1, -1 } };
	CpuList before, here = { 0 };
	int cpu = sched_getcpu();
	double cost = 0;

	if (cpu < 0 || !cpu_list_get_affinity(&before, 0))
		return 0;
	cpu_list_add(&here, (unsigned)cpu);
	if (cpu_list_set_affinity(&here, 0) && pipe2(pipes.there, O_CLOEXEC) == 0 &&
	    pipe2(pipes.back, O_CLOEXEC) == 0)
		cost = time_ping_pong(&pipes);
	cpu_list_set_affinity(&before, 0);
	for (unsigned end = 0; end < 2; end++) {
		close_if_open(&pipes.there[end]);
		close_if_open(&pipes.back[end]);
	}
	return cost;
}
