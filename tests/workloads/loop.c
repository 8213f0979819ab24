/* Usage: loop N. Executes N times two instructions, for counters to be held against. */
#include <stdlib.h>

int main(int argc, char **argv)
{
	unsigned long rounds = argc > 1 ? strtoul(argv[1], NULL, 10) : 1;

#if defined(__aarch64__)
	__asm__ volatile("1: subs %0, %0, 1\n b.ne 1b" : "+r"(rounds) : : "cc");
#elif defined(__x86_64__)
	__asm__ volatile("1: dec %0\n jnz 1b" : "+r"(rounds) : : "cc");
#else
	return 77;
#endif
	return (int)rounds;
}
