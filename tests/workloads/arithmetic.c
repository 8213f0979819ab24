/*
 * Usage: arithmetic MILLIONS. Multiplies so often, each time with the last result. Such a chain
 * runs at much the same speed whatever a virtual machine's neighbours do to its core and caches.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
	uint64_t value = 1;

	if (argc != 2)
		return 2;
	for (uint64_t left = strtoull(argv[1], NULL, 10) * 1000000; left > 0; left--)
		value = value * 6364136223846793005 + left;
	printf("%" PRIu64 "\n", value);
	return 0;
}
