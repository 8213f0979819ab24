/*
 * planted CAUSE MILLISECONDS [ARGUMENT]: does a little work, and then spends about that long on
 * CAUSE, in a function named after it. Appends to the file $CLOCKS, or else prints, a line of the
 * seconds that this took by the wall clock and by the CPU clock, and that it waited for a CPU.
 *
 * planted serve PORT CAUSE MILLISECONDS [ARGUMENT]: does the same for each HTTP request, in a pool
 * of workers. At SIGTERM it gives the means.
 *
 * planted listen PORT MILLISECONDS: answers each byte after that long.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define WORKERS 12
/* Not inlined, and with STAY() neither left by a jump nor merged with its like. */
#define PLANT __attribute__((noinline)) static void
#define STAY() __asm__ volatile("" : : "r"(__func__))

typedef struct {
	double wall, cpu, runqueue;
} Clocks;

static const char *argument;
static double seconds;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t held, has_connection;
static int connections[1024], queued, taken;
static Clocks total;
static long count;

static void check(int ok)
{
	if (!ok) {
		perror("planted");
		_exit(1);
	}
}

static double read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static Clocks read_clocks(void)
{
	static __thread int fd;
	char text[80] = "", *rest;

	if (!fd)
		fd = open("/proc/thread-self/schedstat", O_RDONLY);
	check(pread(fd, text, sizeof(text) - 1, 0) > 0);
	strtod(text, &rest);
	return (Clocks){ read_clock(CLOCK_MONOTONIC), read_clock(CLOCK_THREAD_CPUTIME_ID),
			 strtod(rest, NULL) / 1e9 };
}

#define for_cpu_time(length)                                              \
	for (double end = read_clock(CLOCK_THREAD_CPUTIME_ID) + (length); \
	     read_clock(CLOCK_THREAD_CPUTIME_ID) < end;)
#define spin(length) for_cpu_time(length) for (int i = 0; i < 200000; i++) STAY()

PLANT usual_work(double length)
{
	spin(length);
}

PLANT hot_function(void)
{
	spin(seconds);
}

PLANT call_system(void)
{
	static char buffer[1 << 16];
	int fd = open("/dev/urandom", O_RDONLY);

	for_cpu_time(seconds) check(read(fd, buffer, sizeof(buffer)) > 0);
	close(fd);
}

/* With huge pages nearly all of the time is the kernel's. They are given back only at the exit. */
PLANT touch_pages(void)
{
	const size_t step = 2 << 20, most = 1024 * step;
	char *memory = mmap(NULL, most, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	size_t at = 0;

	madvise(memory, most, MADV_HUGEPAGE);
	for_cpu_time(seconds) for (size_t last = at + step; at < last && at < most;
				   at += 4096)((volatile char *)memory)[at] = 1;
}

PLANT take_a_nap(void)
{
	usleep((useconds_t)(seconds * 1e6));
	STAY();
}

PLANT hold_lock(void)
{
	usleep((useconds_t)(seconds * 1e6));
	pthread_mutex_unlock(&lock);
	STAY();
}

static void *holder(void *unused)
{
	pthread_mutex_lock(&lock);
	sem_post(&held);
	hold_lock();
	return unused;
}

PLANT await_lock(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, holder, NULL);
	sem_wait(&held);
	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
	pthread_join(thread, NULL);
}

/* Its symbol is like one of a language's runtime, so that its caller is the one to be named. */
PLANT nap_in_large_frame(unsigned microseconds) __asm__("runtime.nap");

PLANT nap_in_large_frame(unsigned microseconds)
{
	char frame[2048] = "";

	usleep(microseconds);
	__asm__ volatile("" : : "r"(frame) : "memory");
}

#define nap(microseconds) (argument ? nap_in_large_frame(microseconds) : (void)usleep(microseconds))

/* These two block with the same program counter and stack pointer. */
PLANT nap_briefly(void)
{
	nap(1);
	STAY();
}

PLANT nap_longer(void)
{
	nap(1200);
	STAY();
}

PLANT take_many_naps(void)
{
	for (double end = read_clock(CLOCK_MONOTONIC) + seconds;
	     read_clock(CLOCK_MONOTONIC) < end;) {
		nap_briefly();
		nap_longer();
	}
}

PLANT save_index(void)
{
	int fd = open(argument, O_WRONLY | O_CREAT, 0600);

	for (double end = read_clock(CLOCK_MONOTONIC) + seconds; read_clock(CLOCK_MONOTONIC) < end;)
		check(write(fd, "x", 1) == 1 && fsync(fd) == 0);
	close(fd);
}

static struct sockaddr_in loopback(const char *port)
{
	return (struct sockaddr_in){ AF_INET, htons(atoi(port)),
				     .sin_addr = { htonl(INADDR_LOOPBACK) } };
}

PLANT ask_backend(void)
{
	static __thread int fd;
	struct sockaddr_in address = loopback(argument);
	char byte = 0;

	if (!fd) {
		fd = socket(AF_INET, SOCK_STREAM, 0);
		check(connect(fd, (void *)&address, sizeof(address)) == 0);
	}
	check(write(fd, &byte, 1) == 1 && read(fd, &byte, 1) == 1);
}

/* Its argument is a FIFO. */
PLANT read_pipe(void)
{
	int fd = open(argument, O_RDWR);
	char byte;

	check(read(fd, &byte, 1) == 1);
	close(fd);
}

PLANT child_work(void)
{
	usleep((useconds_t)(seconds * 1e6));
	STAY();
}

PLANT run_child(void)
{
	if (fork() == 0) {
		child_work();
		_exit(0);
	}
	wait(NULL);
}

static void *doze(void *unused)
{
	for (;;) {
		usleep(3000);
		pthread_mutex_lock(&lock);
		pthread_mutex_unlock(&lock);
	}
	return unused;
}

static void plant(const char *cause, double usual_seconds)
{
	static const struct {
		const char *name;
		void (*plant)(void);
	} causes[] = {
		{ "hot", hot_function },    { "syscalls", call_system }, { "faults", touch_pages },
		{ "sleep", take_a_nap },    { "lock", await_lock },	 { "fsync", save_index },
		{ "backend", ask_backend }, { "pipe", read_pipe },	 { "child", run_child },
		{ "naps", take_many_naps },
	};
	Clocks before = read_clocks();

	/* With no cause of its own, it is a neighbour that holds it up, from its birth on. */
	before.runqueue = 0;
	usual_work(usual_seconds);
	for (size_t i = 0; i < sizeof(causes) / sizeof(*causes); i++) {
		if (strcmp(cause, causes[i].name) == 0) {
			before = read_clocks();
			causes[i].plant();
		}
	}

	Clocks after = read_clocks();
	pthread_mutex_lock(&lock);
	total.wall += after.wall - before.wall;
	total.cpu += after.cpu - before.cpu;
	total.runqueue += after.runqueue - before.runqueue;
	count++;
	pthread_mutex_unlock(&lock);
}

static void print_clocks(void)
{
	FILE *out = getenv("CLOCKS") ? fopen(getenv("CLOCKS"), "a") : stdout;

	fprintf(out, "%f %f %f\n", total.wall / (double)count, total.cpu / (double)count,
		total.runqueue / (double)count);
	fflush(out);
}

static int listen_on(const char *port)
{
	struct sockaddr_in address = loopback(port);
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	check(bind(fd, (void *)&address, sizeof(address)) == 0 && listen(fd, 64) == 0);
	puts("ready");
	fflush(stdout);
	return fd;
}

static void *work(void *cause)
{
	static const char response[] = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";
	char request[4096];

	for (;;) {
		sem_wait(&has_connection);

		int fd = connections[__atomic_fetch_add(&taken, 1, __ATOMIC_SEQ_CST) % 1024];
		while (read(fd, request, sizeof(request)) > 0) {
			if (cause)
				plant(cause, 0.0002);
			else
				take_a_nap();
			send(fd, response, cause ? sizeof(response) - 1 : 1, MSG_NOSIGNAL);
		}
		close(fd);
	}
	return NULL;
}

static void *accept_all(void *port)
{
	for (int fd = listen_on(port);; sem_post(&has_connection))
		connections[queued++ % 1024] = accept(fd, NULL, NULL);
	return NULL;
}

static void serve(char *port, char *cause)
{
	pthread_t thread;
	sigset_t term;
	int number;

	sigemptyset(&term);
	sigaddset(&term, SIGTERM);
	sigprocmask(SIG_BLOCK, &term, NULL);
	for (int i = 0; i < WORKERS; i++)
		pthread_create(&thread, NULL, work, cause);
	pthread_create(&thread, NULL, accept_all, port);
	sigwait(&term, &number);
}

int main(int argc, char **argv)
{
	int is_server = argc > 4 && strcmp(argv[1], "serve") == 0;
	char **words = argv + (is_server ? 3 : 1);
	pthread_t thread;

	check(argc > 2);
	if (argc == 4 && strcmp(argv[1], "listen") == 0) {
		seconds = atof(argv[3]) / 1e3;
		serve(argv[2], NULL);
		return 0;
	}
	seconds = atof(words[1]) / 1e3;
	argument = words[2];
	/* It sleeps beside the work, and is to blame for nothing. */
	pthread_create(&thread, NULL, doze, NULL);
	if (is_server)
		serve(argv[2], words[0]);
	else
		plant(words[0], strcmp(words[0], "none") == 0 && seconds > 0 ? seconds : 0.005);
	print_clocks();
	return 0;
}
