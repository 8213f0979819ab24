#include "collectors/perf/event-group.h"

#include <string.h>

#include "collectors/perf/event-code.h"

char **event_split_list(const char *text)
{
	g_autoptr(GStrvBuilder) pieces = g_strv_builder_new();
	bool in_slashes = false, in_braces = false;

	for (const char *start = text, *end = text;; end++) {
		in_slashes ^= *end == '/';
		in_braces = *end == '{' || (in_braces && *end != '}');
		if (*end && (*end != ',' || in_slashes || in_braces))
			continue;

		g_autofree char *piece = g_strndup(start, end - start);
		g_strv_builder_add(pieces, g_strstrip(piece));
		if (!*end)
			return g_strv_builder_end(pieces);
		start = end + 1;
	}
}

static EventName name_event(const char *text, const char *leader)
{
	g_auto(GStrv) pieces = g_regex_split_simple("[/,]name='?([^',/]*)", text, G_REGEX_RAW, 0);
	bool named = pieces[0] && pieces[1];

	return (EventName){ g_intern_string(text), g_intern_string(named ? pieces[1] : text),
			    leader };
}

/* What follows the closing brace, such as :u, goes to every member. */
static void add_group(GArray *events, const char *entry)
{
	const char *end = strchr(entry, '}'), *leader = NULL;
	const char *modifiers = end + 1 + (end[1] == ':');
	g_autofree char *inside = g_strndup(entry + 1, end - entry - 1);
	g_auto(GStrv) members = event_split_list(inside);

	for (char **member = members; *member; member++) {
		bool needs_colon = *modifiers && !strchr(*member, '/');
		g_autofree char *text =
			g_strconcat(*member, needs_colon ? ":" : "", modifiers, NULL);
		EventName event = name_event(text, leader);

		g_array_append_val(events, event);
		if (!leader)
			leader = event.name;
	}
}

static int topdown_of(const EventName *event)
{
	EventCode code;

	return event_encode(event->text, &code, NULL) ? code.topdown : TOPDOWN_NONE;
}

static void lead_topdown_by_slots(GArray *events)
{
	EventName slots = name_event("slots", NULL);
	bool needed = false;

	for (unsigned i = 0; i < events->len; i++)
		needed |= topdown_of(&g_array_index(events, EventName, i)) == TOPDOWN_METRIC;
	if (!needed)
		return;
	for (unsigned i = 0; i < events->len; i++) {
		if (topdown_of(&g_array_index(events, EventName, i)) != TOPDOWN_SLOTS)
			continue;
		slots = name_event(g_array_index(events, EventName, i).text, NULL);
		g_array_remove_index(events, i);
		break;
	}
	for (unsigned i = 0; i < events->len; i++)
		if (topdown_of(&g_array_index(events, EventName, i)) == TOPDOWN_METRIC)
			g_array_index(events, EventName, i).leader = slots.name;
	g_array_prepend_val(events, slots);
}

GArray *event_expand_groups(const char *const *entries)
{
	GArray *events = g_array_new(FALSE, FALSE, sizeof(EventName));

	for (; *entries; entries++) {
		EventName single = name_event(*entries, NULL);

		if (**entries == '{' && strchr(*entries, '}'))
			add_group(events, *entries);
		else
			g_array_append_val(events, single);
	}
	lead_topdown_by_slots(events);
	return events;
}
