/*
 * Usage: three-to-one MILLISECONDS [DEPTH]
 *
 * Spends that much CPU time below DEPTH levels of descend(): three parts in heavy() and one in
 * light(). Prints each one's time by the thread's own clock. Tests compile it with their own flags.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define KEEP __attribute__((noinline))
#define STEPS 100000

static volatile uint64_t sink = 1;
static double heavy_ms, light_ms;

static double cpu_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* The call to rand() makes each caller set up a frame, and keeps rounds out of step with ticks. */
static inline __attribute__((always_inline)) void churn(int parts)
{
	uint64_t value = sink;

	for (int i = parts * (STEPS + rand() % STEPS); i > 0; i--)
		value = (value ^ value >> 7) * 31;
	sink = value;
}

static KEEP void heavy(void)
{
	churn(3);
}

static KEEP void light(void)
{
	churn(1);
}

static KEEP void work(double milliseconds)
{
	for (double start = cpu_ms(); heavy_ms + light_ms < milliseconds;) {
		heavy();

		double middle = cpu_ms();
		light();

		double end = cpu_ms();
		heavy_ms += middle - start;
		light_ms += end - middle;
		start = end;
	}
}

static KEEP void descend(double milliseconds, int depth)
{
	if (depth > 1)
		descend(milliseconds, depth - 1);
	else
		work(milliseconds);
	/* Not a tail call. */
	sink++;
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return 2;
	descend(atof(argv[1]), argc > 2 ? atoi(argv[2]) : 1);
	printf("heavy_ms %.1f\nlight_ms %.1f\n", heavy_ms, light_ms);
	return 0;
}
