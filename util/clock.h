/* Every instant in perfmnt is nanoseconds on CLOCK_MONOTONIC. Needs only libc. */
#pragma once
#include <stdint.h>
#include <time.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

static inline uint64_t clock_read_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

static inline uint64_t clock_now_ns(void)
{
	return clock_read_ns(CLOCK_MONOTONIC);
}

static inline double ns_to_seconds(uint64_t ns)
{
	return (double)ns / 1e9;
}

static inline int64_t timespec_to_ns(struct timespec time)
{
	return time.tv_sec * (int64_t)NS_PER_S + time.tv_nsec;
}

/* The time of day at which @clock showed @time_ns, to compare it with the dates of files. */
static inline int64_t clock_to_unix_ns(clockid_t clock, uint64_t time_ns)
{
	return (int64_t)(clock_read_ns(CLOCK_REALTIME) - clock_read_ns(clock) + time_ns);
}
