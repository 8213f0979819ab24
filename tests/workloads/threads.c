/*
 * Usage: threads KIND[:NAME]...
 *
 * Starts a thread for each argument. Each ends by printing what the kernel says of it: its tid,
 * kind, CPU time in ns, context switches, and CPU time on the first and on the last allowed CPU.
 */
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define MS UINT64_C(1000000)

typedef struct {
	const char *kind, *name;
	uint64_t on_cpu_ns[2];
	pthread_t handle;
} Worker;

static int ends[2] = { -1, -1 };
static int pipes[2][2];

static uint64_t own_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (uint64_t)now.tv_sec * 1000 * MS + (uint64_t)now.tv_nsec;
}

static void spin(uint64_t ns)
{
	for (uint64_t until = own_ns() + ns; own_ns() < until;)
		for (volatile int i = 0; i < 1000; i++)
			;
}

static void pin(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set) < 0)
		abort();
}

static void hop(Worker *worker, int hops, uint64_t stay_ns)
{
	for (int i = 0; i < hops; i++) {
		pin(ends[i % 2]);

		uint64_t before = own_ns();
		spin(stay_ns * (1 + i % 2));
		worker->on_cpu_ns[i % 2] += own_ns() - before;
	}
}

static void volley(int side)
{
	char ball = 0;

	pin(ends[1]);
	for (int i = 0; i < 20000; i++)
		if (write(pipes[side][1], &ball, 1) != 1 || read(pipes[!side][0], &ball, 1) != 1)
			abort();
}

static void act(Worker *worker)
{
	const char *kind = worker->kind;

	if (strcmp(kind, "spin") == 0)
		spin(60 * MS);
	else if (strcmp(kind, "brief") == 0)
		spin(5 * MS);
	else if (strcmp(kind, "hop") == 0)
		hop(worker, 10, 4 * MS);
	else if (strcmp(kind, "flit") == 0)
		hop(worker, 100, MS / 20);
	else if (strcmp(kind, "ping") == 0 || strcmp(kind, "pong") == 0)
		volley(kind[1] == 'o');
	else if (strcmp(kind, "sleep") == 0)
		for (int i = 0; i < 200; i++)
			usleep(1000);
	else
		abort();
}

static void *work(void *data)
{
	Worker *worker = data;
	struct rusage usage;

	if (worker->name)
		prctl(PR_SET_NAME, worker->name);
	act(worker);
	getrusage(RUSAGE_THREAD, &usage);
	printf("%d %s %ju %ld %ju %ju\n", gettid(), worker->kind, (uintmax_t)own_ns(),
	       usage.ru_nvcsw + usage.ru_nivcsw, (uintmax_t)worker->on_cpu_ns[0],
	       (uintmax_t)worker->on_cpu_ns[1]);
	return NULL;
}

int main(int argc, char **argv)
{
	Worker *workers = calloc(argc, sizeof(*workers));
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) < 0 || pipe(pipes[0]) || pipe(pipes[1]))
		return 1;
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, &allowed) && ends[0] < 0)
			ends[0] = cpu;
		if (CPU_ISSET(cpu, &allowed))
			ends[1] = cpu;
	}
	for (int i = 1; i < argc; i++) {
		workers[i].kind = strsep(&argv[i], ":");
		workers[i].name = argv[i];
		if (pthread_create(&workers[i].handle, NULL, work, &workers[i]))
			return 1;
	}
	for (int i = 1; i < argc; i++)
		pthread_join(workers[i].handle, NULL);
	return 0;
}
