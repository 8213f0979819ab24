/* From the entries of `events` to single events: groups as in {a,b}:u, and name= terms. */
#pragma once
#include <glib.h>

/* All are interned. */
typedef struct {
	/* What event_encode() takes, and what its metric is called. */
	const char *text, *name;
	/* The name of the event that it must be counted with, which comes earlier. Or NULL. */
	const char *leader;
} EventName;

/* Cuts at the commas outside slashes and braces, and strips the pieces. See g_strfreev(). */
char **event_split_list(const char *text);
/* A new array of EventName. Topdown metrics get their leader, which is added if need be. */
GArray *event_expand_groups(const char *const *entries);
