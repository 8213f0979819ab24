/* The words of a run's `state` file. */
#pragma once
#include <stdbool.h>

typedef enum {
	STATE_QUEUED,
	STATE_RUNNING,
	STATE_DONE,
	STATE_FAILED,
	STATE_CANCELLED,
	STATE_INTERRUPTED,
	STATE_COUNT,
} RunState;

const char *state_name(RunState state);
/* A newline may follow the word. */
bool state_parse(const char *text, RunState *state);

static inline bool state_is_final(RunState state)
{
	return state >= STATE_DONE;
}
