/*
 * Usage: own-account NAPS
 *
 * Computes and sleeps in turn. Then prints what the kernel says of it: its CPU time, its wait for
 * a CPU, and the time since it started, in seconds.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void read_clocks(double *cpu_ns, double *wait_ns)
{
	FILE *clocks = fopen("/proc/thread-self/schedstat", "r");

	if (!clocks || fscanf(clocks, "%lf %lf", cpu_ns, wait_ns) != 2)
		exit(1);
	fclose(clocks);
}

int main(int argc, char **argv)
{
	double cpu_ns, wait_ns;

	read_clocks(&cpu_ns, &wait_ns);

	double start_ns = now_ns() - cpu_ns - wait_ns;

	for (long naps = argc > 1 ? strtol(argv[1], NULL, 10) : 0; naps > 0; naps--) {
		for (volatile int i = 0; i < 2000000; i++)
			;
		usleep(1000);
	}

	read_clocks(&cpu_ns, &wait_ns);
	printf("cpu %.6f\nwait %.6f\nlife %.6f\n", cpu_ns / 1e9, wait_ns / 1e9,
	       (now_ns() - start_ns) / 1e9);
	return 0;
}
