/* Usage: read-loop FILE COUNT. Prints the mean seconds of open, fstat, read to the end and close.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static double now_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	static char buffer[65536];
	long count = argc == 3 ? atol(argv[2]) : 0;
	double start = now_seconds();

	if (count <= 0)
		return 2;
	for (long i = 0; i < count; i++) {
		int fd = open(argv[1], O_RDONLY);
		ssize_t size = -1;
		struct stat st;

		if (fd >= 0 && fstat(fd, &st) == 0)
			while ((size = read(fd, buffer, sizeof(buffer))) > 0)
				continue;
		if (size < 0 || close(fd) < 0) {
			perror(argv[1]);
			return 1;
		}
	}
	printf("%.9f\n", (now_seconds() - start) / (double)count);
	return 0;
}
