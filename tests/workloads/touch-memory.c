/* Usage: touch-memory MIB [MS]. Faults in each page of MIB mebibytes, and holds them for MS. */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	if (argc < 2)
		return 2;

	size_t size = (size_t)atol(argv[1]) << 20, page = (size_t)getpagesize();
	volatile char *memory =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		return 1;
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	for (size_t offset = 0; offset < size; offset += page)
		memory[offset] = 1;
	if (argc > 2)
		usleep(1000 * atoi(argv[2]));
	return 0;
}
