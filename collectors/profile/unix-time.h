/* Files are dated by the time of day, and records by the monotonic clock. */
#pragma once
#include "util/clock.h"

static inline int64_t timespec_to_ns(struct timespec time)
{
	return time.tv_sec * (int64_t)NS_PER_S + time.tv_nsec;
}

/* The time of day at which @clock showed @time_ns. */
static inline int64_t unix_time_of(clockid_t clock, uint64_t time_ns)
{
	struct timespec now, day;

	clock_gettime(clock, &now);
	clock_gettime(CLOCK_REALTIME, &day);
	return timespec_to_ns(day) - timespec_to_ns(now) + (int64_t)time_ns;
}
