#include "collectors/counters/uncounted.h"

#include <string.h>

typedef struct {
	GString *events;
	char *reason;
} Excuse;

static void excuse_free(void *data)
{
	Excuse *excuse = data;

	g_string_free(excuse->events, TRUE);
	g_free(excuse->reason);
	g_free(excuse);
}

Excuses *excuses_new(void)
{
	return g_ptr_array_new_with_free_func(excuse_free);
}

void excuses_add(Excuses *excuses, const char *event, const char *reason)
{
	for (unsigned i = 0; i < excuses->len; i++) {
		Excuse *excuse = excuses->pdata[i];

		if (strcmp(excuse->reason, reason) == 0) {
			g_string_append_printf(excuse->events, ", %s", event);
			return;
		}
	}

	Excuse *excuse = g_new(Excuse, 1);
	*excuse = (Excuse){ g_string_new(event), g_strdup(reason) };
	g_ptr_array_add(excuses, excuse);
}

void excuses_tell(const Excuses *excuses, Warnings *warnings, bool matter)
{
	for (unsigned i = 0; i < excuses->len; i++) {
		const Excuse *excuse = excuses->pdata[i];
		g_autofree char *topic =
			g_strdup_printf("uncounted-%.*s", (int)strcspn(excuse->events->str, ", "),
					excuse->events->str);

		warnings_add_or_note(warnings, matter, topic, "%s cannot be counted: %s",
				     excuse->events->str, excuse->reason);
	}
}
