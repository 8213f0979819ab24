/*
 * Usage: own-account NAPS
 *
 * Computes and sleeps in turn. Then prints what the kernel says of it: its CPU time and its wait
 * for a CPU, in seconds.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	double cpu_ns, wait_ns;

	for (long naps = argc > 1 ? strtol(argv[1], NULL, 10) : 0; naps > 0; naps--) {
		for (volatile int i = 0; i < 2000000; i++)
			;
		usleep(1000);
	}

	FILE *clocks = fopen("/proc/thread-self/schedstat", "r");

	if (!clocks || fscanf(clocks, "%lf %lf", &cpu_ns, &wait_ns) != 2)
		return 1;
	printf("cpu %.6f\nwait %.6f\n", cpu_ns / 1e9, wait_ns / 1e9);
	return 0;
}
