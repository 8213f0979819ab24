/*
 * Usage: http-server PORT [OPTION=NUMBER...]
 *
 * A web server on 127.0.0.1 that misbehaves on request. It prints "listening" once it is, and
 * "served N" when SIGTERM stops it. It never lives longer than two minutes.
 */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define CLIENTS_MAX 256

static long start_ms, unavailable, missing_every, drop_every, exit_after, work_us, sleep_us,
	speed_up, silent, ignore_term, flood, jit_ms, app_threads, resident_mib, first_ms, detach;

static const struct {
	const char *name;
	long *value;
} options[] = {
	{ "start-ms", &start_ms },	     /* waits before it listens */
	{ "unavailable", &unavailable },     /* answers the first N requests with 503 */
	{ "missing-every", &missing_every }, /* answers every Nth request with 404 */
	{ "drop-every", &drop_every },	     /* hangs up on every Nth request */
	{ "exit-after", &exit_after },	     /* exits with 3 at the Nth request */
	{ "work-us", &work_us },	     /* CPU time for each request */
	{ "sleep-us", &sleep_us },	     /* idle time for each request */
	{ "speed-up", &speed_up },	     /* divides that by 4 after every N requests */
	{ "silent", &silent },		     /* accepts, and never answers */
	{ "ignore-term", &ignore_term },     /* only SIGKILL stops it */
	{ "flood", &flood },		     /* writes N KiB of output for each request */
	{ "jit-ms", &jit_ms },		     /* CPU time of a thread named like a compiler's */
	{ "app-threads", &app_threads },     /* threads that spin for ever */
	{ "resident-mib", &resident_mib },   /* memory that it touches at the first request */
	{ "first-ms", &first_ms },	     /* idle time for the first request */
	{ "detach", &detach },		     /* goes on in the background, and writes server.pid */
};

static volatile sig_atomic_t stopping;
static long requests;

static void stop(int number)
{
	stopping = number;
}

static void spin(long us)
{
	struct timespec start, now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
	do
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	while ((now.tv_sec - start.tv_sec) * 1000000 + (now.tv_nsec - start.tv_nsec) / 1000 < us);
}

static void *compile(void *unused)
{
	pthread_setname_np(pthread_self(), "C2 CompilerThre");
	spin(jit_ms * 1000);
	return unused;
}

static void *compete(void *unused)
{
	spin(120 * 1000000L);
	return unused;
}

static void start_thread(void *(*function)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, NULL) != 0)
		exit(1);
	pthread_detach(thread);
}

static void touch_memory(void)
{
	static char *volatile memory;

	memory = malloc(resident_mib << 20);
	memset(memory, 1, resident_mib << 20);
}

static bool is_every(long every)
{
	return every && requests % every == 0;
}

/* False to hang up. */
static bool answer(int fd, const char *request)
{
	bool keep = strstr(request, "HTTP/1.1") || strcasestr(request, "keep-alive");
	int status = 200;

	if (++requests == exit_after)
		exit(3);
	if (requests == 1 && resident_mib)
		touch_memory();
	if (requests == 1)
		usleep(first_ms * 1000);
	if (silent || is_every(drop_every))
		return silent;
	for (long i = 0; i < flood; i++)
		printf("%01023ld\n", requests);
	if (work_us)
		spin(work_us);
	if (sleep_us)
		usleep(sleep_us);
	if (is_every(speed_up))
		sleep_us /= 4;
	if (requests <= unavailable)
		status = 503;
	else if (is_every(missing_every))
		status = 404;

	const char *body = status == 200 ? "pong\n" : "no pong\n";
	return dprintf(fd, "HTTP/1.1 %d -\r\nContent-Length: %zu\r\nConnection: %s\r\n\r\n%s",
		       status, strlen(body), keep ? "keep-alive" : "close", body) > 0 &&
	       keep;
}

/* On loopback, a short request arrives whole. */
static bool serve(int fd)
{
	char request[2048];
	ssize_t size = read(fd, request, sizeof(request) - 1);

	if (size <= 0)
		return false;
	request[size] = '\0';
	return answer(fd, request);
}

static int listen_on(int port)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(port),
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);
	int fd = socket(AF_INET, SOCK_STREAM, 0), yes = 1;

	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof(yes));
	if (bind(fd, (struct sockaddr *)&address, size) < 0 || listen(fd, CLIENTS_MAX) < 0 ||
	    getsockname(fd, (struct sockaddr *)&address, &size) < 0) {
		perror("cannot listen");
		exit(1);
	}
	printf("listening on %d\n", ntohs(address.sin_port));
	fflush(stdout);
	return fd;
}

static void serve_until_stopped(int listener, const sigset_t *unblocked)
{
	struct pollfd fds[CLIENTS_MAX] = { { .fd = listener, .events = POLLIN } };
	nfds_t count = 1;

	while (!stopping) {
		if (ppoll(fds, count, NULL, unblocked) < 0)
			continue;
		for (nfds_t i = count - 1; i > 0; i--) {
			if (fds[i].revents && !serve(fds[i].fd)) {
				close(fds[i].fd);
				fds[i] = fds[--count];
			}
		}
		if (fds[0].revents && count < CLIENTS_MAX)
			fds[count++] = (struct pollfd){ accept(listener, NULL, NULL), POLLIN, 0 };
	}
}

static void set_option(const char *argument)
{
	for (size_t i = 0; i < sizeof(options) / sizeof(*options); i++) {
		size_t length = strlen(options[i].name);

		if (strncmp(argument, options[i].name, length) == 0 && argument[length] == '=') {
			*options[i].value = strtol(argument + length + 1, NULL, 10);
			return;
		}
	}
	fprintf(stderr, "unknown option %s\n", argument);
	exit(2);
}

static void leave_foreground(void)
{
	FILE *file;

	if (daemon(1, 1) < 0 || !(file = fopen("server.pid", "w")))
		exit(1);
	fprintf(file, "%d\n", getpid());
	fclose(file);
}

int main(int argc, char **argv)
{
	sigset_t term, unblocked;

	if (argc < 2)
		return 2;
	for (int i = 2; i < argc; i++)
		set_option(argv[i]);
	if (detach)
		leave_foreground();
	alarm(120);
	usleep(start_ms * 1000);

	/* SIGTERM arrives only in ppoll(), so it is never missed, nor taken by another thread. */
	sigemptyset(&term);
	sigaddset(&term, SIGTERM);
	sigprocmask(SIG_BLOCK, &term, &unblocked);
	signal(SIGTERM, ignore_term ? SIG_IGN : stop);
	signal(SIGPIPE, SIG_IGN);
	if (jit_ms)
		start_thread(compile);
	for (long i = 0; i < app_threads; i++)
		start_thread(compete);

	serve_until_stopped(listen_on((int)strtol(argv[1], NULL, 10)), &unblocked);
	printf("served %ld\n", requests);
	return 143;
}
