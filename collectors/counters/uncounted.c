#include "collectors/counters/uncounted.h"

#include <string.h>

typedef struct {
	GString *events;
	char *reason;
} UncountedGroup;

static void group_free(void *data)
{
	UncountedGroup *group = data;

	g_string_free(group->events, TRUE);
	g_free(group->reason);
	g_free(group);
}

Uncounted *uncounted_new(void)
{
	return g_ptr_array_new_with_free_func(group_free);
}

void uncounted_add(Uncounted *uncounted, const char *event, const char *reason)
{
	for (unsigned i = 0; i < uncounted->len; i++) {
		UncountedGroup *group = uncounted->pdata[i];

		if (strcmp(group->reason, reason) == 0) {
			g_string_append_printf(group->events, ", %s", event);
			return;
		}
	}

	UncountedGroup *group = g_new(UncountedGroup, 1);
	*group = (UncountedGroup){ g_string_new(event), g_strdup(reason) };
	g_ptr_array_add(uncounted, group);
}

void uncounted_report(const Uncounted *uncounted, Warnings *warnings, bool matter)
{
	for (unsigned i = 0; i < uncounted->len; i++) {
		const UncountedGroup *group = uncounted->pdata[i];
		g_autofree char *topic =
			g_strdup_printf("uncounted-%.*s", (int)strcspn(group->events->str, ", "),
					group->events->str);

		warnings_add_or_note(warnings, matter, topic, "%s cannot be counted: %s",
				     group->events->str, group->reason);
	}
}
