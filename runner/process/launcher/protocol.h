/* What the supervisor and a launcher say to each other, over a stream socket. Needs only libc. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* The launcher's end of the socket. When the other end closes, it kills its tree and exits. */
#define LAUNCHER_SOCKET_FD 3
#define LAUNCH_MASK_BYTES 1024
/* An argument of the launcher: it stays in its session, so that commands can use the terminal. */
#define LAUNCHER_KEEP_TERMINAL "--keep-terminal"

typedef enum {
	/* Comes with the command's three standard descriptors, and is answered by LAUNCH_ENDED. */
	LAUNCH_START,
	/* Both act on the command that is running, if there is one. */
	LAUNCH_STOP,
	LAUNCH_KILL,
	/* Stops whatever earlier commands left running, and is answered by LAUNCH_ENDED. */
	LAUNCH_SWEEP,
	/* Makes @pid, a descendant, the command in place of one that @detaches. */
	LAUNCH_FOLLOW,
} LaunchVerb;

/* Followed by @size bytes: two masks, then strings, each with its NUL. */
typedef struct {
	uint32_t verb;
	/*
	 * The masks are CPUs and NUMA nodes. The strings are dir, program, cgroup (or empty),
	 * arguments and environment.
	 */
	uint32_t size, argc, envc;
	uint32_t umask;
	int32_t stop_signal;
	/* 0 for none. */
	uint64_t timeout_ns;
	uint64_t stop_timeout_ns;
	/* Telling of the start costs the command a little time, so it is done only on request. */
	uint32_t report_start;
	uint32_t keep_leftovers;
	/* The same for reading the clocks of its first thread at its end. */
	uint32_t report_clocks;
	/* The next request will follow the report at once. */
	uint32_t stay_awake;
	/* If the command exits with 0, what it left running takes its place. */
	uint32_t detaches;
	int32_t pid;

	/* Whether it is a fault to get fewer CPUs than were asked for. */
	uint32_t needs_cpus;
} LaunchRequest;

typedef enum {
	LAUNCH_STARTED,
	LAUNCH_ENDED,
	/* These two may come at any time before the end. The command was stopped or continued. */
	LAUNCH_COMMAND_PAUSED,
	/* The launcher was stopped or frozen, so the times that it takes may be late. */
	LAUNCH_SELF_PAUSED,
} LaunchNews;

static inline bool launch_news_is_pause(uint32_t news)
{
	return news == LAUNCH_COMMAND_PAUSED || news == LAUNCH_SELF_PAUSED;
}

typedef enum {
	LAUNCH_FAULT_NONE,
	LAUNCH_FAULT_CPUS,
	LAUNCH_FAULT_NODES,
	LAUNCH_FAULT_DIR,
	LAUNCH_FAULT_CGROUP,
	LAUNCH_FAULT_EXEC,
} LaunchFault;

typedef struct {
	uint32_t news;
	/* Why the command never ran. */
	uint32_t fault;
	int32_t errnum;
	int32_t pid, wait_status;
	/* It overran its timeout; it was asked to stop while it ran; SIGKILL ended something. */
	uint8_t timed_out, stopped, killed;
	/* Some processes refused even SIGKILL: they have other rights, or hang in the kernel. */
	uint8_t survivors;
	/* Some process could not be signalled, as it has other rights. */
	uint8_t refused;
	/* How many processes outlived the command, and the name of one. */
	uint32_t leftovers;
	char leftover_name[20];
	uint64_t start_ns, end_ns;
	/* Over everything that was reaped. */
	uint64_t user_ns, system_ns, rss_peak_bytes, read_bytes, write_bytes;
	/* How long the command's first thread ran, and waited for a CPU. 0 if that was not read. */
	uint64_t main_cpu_ns, main_runqueue_ns;
	/* Read with those: how late @end_ns is, as the launcher itself had to wait for a CPU. */
	uint64_t late_ns;
} LaunchReport;

/* Whether the command's first thread did nearly all the work, so that its clocks stand for all. */
static inline bool launch_had_one_thread(const LaunchReport *report)
{
	return report->main_cpu_ns > 0 &&
	       report->main_cpu_ns >= (report->user_ns + report->system_ns) / 100 * 98;
}
