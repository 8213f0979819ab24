/*
 * Usage: jit-code MILLISECONDS [LINE...]
 *
 * Runs code in anonymous memory at 0x70000000, as a JIT compiler's runtime would: for that much
 * CPU time after appending each LINE to its perf map, or once with no map.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

extern const char __start_movable[], __stop_movable[];

__attribute__((section("movable"), used, no_stack_protector)) static void count_down(void)
{
	for (volatile long left = 300000; left > 0; left--)
		;
}

static void spin(void (*code)(void), const char *milliseconds)
{
	for (clock_t end = clock() + atol(milliseconds) * (CLOCKS_PER_SEC / 1000); clock() < end;)
		code();
}

int main(int argc, char **argv)
{
	char *memory = mmap((void *)0x70000000, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	void (*code)(void);
	char path[64];

	if (argc < 2 || memory == MAP_FAILED)
		return 2;
	memcpy(memory, __start_movable, __stop_movable - __start_movable);
	__builtin___clear_cache(memory, memory + 4096);
	memcpy(&code, &memory, sizeof(code));
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	if (argc == 2)
		spin(code, argv[1]);
	for (int i = 2; i < argc; i++) {
		FILE *map = fopen(path, i == 2 ? "w" : "a");

		if (!map || fprintf(map, "%s\n", argv[i]) < 0 || fclose(map) != 0)
			return 1;
		spin(code, argv[1]);
	}
	return 0;
}
