/* Uses up this user's locked memory for perf events, prints its pid, and holds it for a minute. */
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define RINGS_MAX 512

int main(void)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.exclude_kernel = 1,
	};
	size_t page = (size_t)getpagesize(), pages = 256;

	for (int rings = 0; rings < RINGS_MAX && pages > 0; rings++) {
		int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);

		if (mmap(NULL, (pages + 1) * page, PROT_READ, MAP_SHARED, fd, 0) == MAP_FAILED)
			pages /= 2;
	}
	printf("%d\n", getpid());
	fflush(stdout);
	sleep(60);
	return 0;
}
