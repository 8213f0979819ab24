/* Usage: ping-pong ROUNDS. Two threads pass a byte through pipes, and the seconds are printed. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static int there[2], back[2];

static void *echo(void *unused)
{
	char ball;

	while (read(there[0], &ball, 1) == 1 && write(back[1], &ball, 1) == 1)
		;
	return unused;
}

int main(int argc, char **argv)
{
	struct timespec start, end;
	pthread_t partner;
	char ball = 0;

	if (argc != 2 || pipe(there) || pipe(back) || pthread_create(&partner, NULL, echo, NULL))
		return 2;
	clock_gettime(CLOCK_MONOTONIC, &start);
	for (long left = atol(argv[1]); left > 0; left--)
		if (write(there[1], &ball, 1) != 1 || read(back[0], &ball, 1) != 1)
			return 1;
	clock_gettime(CLOCK_MONOTONIC, &end);
	close(there[1]);
	pthread_join(partner, NULL);
	printf("%.9f\n", (double)(end.tv_sec - start.tv_sec) + (end.tv_nsec - start.tv_nsec) / 1e9);
	return 0;
}
