/* Names a run that this process is about to do, and makes its directory. */
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef struct {
	/* A new or empty directory for the run. If NULL, it gets one by its name. */
	const char *output;
	/* Where that one is made: the working directory, or else @store, as for lookup_store(). */
	bool in_working_dir;
	const char *store;
} Destination;

typedef struct {
	char *name;
	/* As the user would write it, and absolute. */
	char *path, *real_path;
	/* Locked for as long as it is open, which tells a daemon that the run has a writer. */
	int dir_fd;
} Place;

/* @template is from spec_name(), and may be NULL. Clear @place either way. */
bool place_make(Place *place, const Destination *destination, const char *template, GError **error);
void place_clear(Place *place);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Place, place_clear)
