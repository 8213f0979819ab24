/* Event names, as a spec spells them. */
#pragma once
#include <glib.h>
#include <stdbool.h>

#define EVENTS_MAX 256

/*
 * Splits it into events and groups, and checks each name and the limit. A name
 * that this host knows but cannot count is accepted. NULL on error; release with g_strfreev().
 */
char **events_parse_list(const char *text, GError **error);
/* The metrics that those @entries, or NULL for the default set, can give. See g_strfreev(). */
char **events_list_metrics(const char *const *entries);
/* The `events` table: names, and whether the calling user can count them here. */
void events_render_table(GString *out);

/* NULL-terminated. */
extern const char *const events_default[];
/* Whether a member of the default set is left out in silence where it cannot be counted. */
bool events_is_optional(const char *name);
/* Whether this user may count what the kernel does for a process. */
bool events_kernel_is_countable(void);
