/*
 * The last step of a run. Room for `state` and `error` is set aside in hidden files while the
 * disk still has some, so that a run can always say how it ended.
 */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "results/model/state.h"

/* The longest `error`. It fits in the room that is set aside. */
#define ERROR_BYTES_MAX 4000

bool commit_reserve(int dir_fd, GError **error);
/* Frees some spare room, for the files that matter most. */
void commit_release_spare(int dir_fd);
/* Makes the samples durable, and what is needed to read them. */
bool commit_sync(int dir_fd, GError **error);
/* Writes `error` and then `state`, durably, and gives the directory the run's end as its mtime. */
bool commit_state(int dir_fd, RunState state, const char *reason, int64_t ended_unix_us,
		  GError **error);
