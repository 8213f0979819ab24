#include "results/model/state.h"

#include <string.h>

static const char *const names[STATE_COUNT] = { "queued", "running",   "done",
						"failed", "cancelled", "interrupted" };

const char *state_name(RunState state)
{
	return names[state];
}

bool state_parse(const char *text, RunState *state)
{
	size_t length = strcspn(text, "\n");

	for (RunState candidate = 0; candidate < STATE_COUNT; candidate++) {
		if (strlen(names[candidate]) == length &&
		    strncmp(text, names[candidate], length) == 0) {
			*state = candidate;
			return true;
		}
	}
	return false;
}
