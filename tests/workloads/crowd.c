/*
 * Usage: crowd SLEEPERS SECONDS [churn]
 *
 * A process to attach to, which ends by itself after SECONDS. Its sleepers wake every five seconds.
 * With `churn`, a thread keeps starting others. Most end at once, but every tenth stays.
 *
 * It prints "ready". At SIGUSR1 each thread that stayed touches 100 new pages, and four workers
 * run for 10 to 40 ms. Those print their tid and that CPU time in ns, and then come "stayers N"
 * and "done".
 */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define WORKERS 4
#define STAYERS_MAX 1000
#define PAGES 100

static sem_t go, finished;
static atomic_bool calm;
static int stayers;

static void start(void *(*body)(void *), intptr_t number)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 128 << 10);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	if (pthread_create(&thread, &attributes, body, (void *)number))
		abort();
	pthread_attr_destroy(&attributes);
}

static uint64_t own_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void *doze(void *number)
{
	usleep((intptr_t)number * 2477 % 5000000);
	for (;;)
		sleep(5);
	return NULL;
}

static void *work(void *number)
{
	uint64_t before = own_ns();

	sem_wait(&go);
	while (own_ns() - before < (uint64_t)(intptr_t)number * 10000000)
		;
	printf("%d %ju\n", gettid(), (uintmax_t)(own_ns() - before));
	sem_post(&finished);
	return NULL;
}

static void *stay(void *unused)
{
	size_t page = (size_t)getpagesize();
	volatile char *memory = mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	sem_wait(&go);
	for (size_t i = 0; i < PAGES; i++)
		memory[i * page] = 1;
	munmap((void *)memory, PAGES * page);
	sem_post(&finished);
	return unused;
}

static void *pass(void *unused)
{
	return unused;
}

static void *churn(void *unused)
{
	for (int i = 0; !calm; i++) {
		int stays = i % 10 == 0 && stayers < STAYERS_MAX;

		start(stays ? stay : pass, 0);
		stayers += stays;
		usleep(300);
	}
	sem_post(&finished);
	return unused;
}

int main(int argc, char **argv)
{
	sigset_t signals;
	int signal;

	if (argc < 3)
		return 2;
	alarm(atoi(argv[2]));
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	setlinebuf(stdout);
	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR1);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	sem_init(&go, 0, 0);
	sem_init(&finished, 0, 0);
	for (int i = 1; i <= WORKERS; i++)
		start(work, i);
	for (int i = atoi(argv[1]); i > 0; i--)
		start(doze, i);
	if (argc > 3)
		start(churn, 0);
	puts("ready");

	sigwait(&signals, &signal);
	calm = 1;
	if (argc > 3)
		sem_wait(&finished);
	for (int i = 0; i < WORKERS + stayers; i++)
		sem_post(&go);
	for (int i = 0; i < WORKERS + stayers; i++)
		sem_wait(&finished);
	printf("stayers %d\ndone\n", stayers);
	for (;;)
		pause();
}
