#include "collectors/profile/notes.h"

#include <string.h>

typedef struct {
	const char *topic;
	char *sentence;
	unsigned others;
} Note;

struct notes {
	GArray *list;
};

static void clear_note(void *note)
{
	g_free(((Note *)note)->sentence);
}

Notes *notes_new(void)
{
	Notes *notes = g_new(Notes, 1);

	notes->list = g_array_new(FALSE, FALSE, sizeof(Note));
	g_array_set_clear_func(notes->list, clear_note);
	return notes;
}

void notes_free(Notes *notes)
{
	g_array_unref(notes->list);
	g_free(notes);
}

void notes_add(Notes *notes, const char *topic, const char *format, ...)
{
	va_list args;

	for (unsigned i = 0; i < notes->list->len; i++) {
		Note *note = &g_array_index(notes->list, Note, i);

		if (strcmp(note->topic, topic) == 0) {
			note->others++;
			return;
		}
	}
	va_start(args, format);
	Note note = { .topic = topic, .sentence = g_strdup_vprintf(format, args) };
	va_end(args);
	g_array_append_val(notes->list, note);
}

void notes_add_to_iteration(const Notes *notes, Iteration *it)
{
	for (unsigned i = 0; i < notes->list->len; i++) {
		const Note *note = &g_array_index(notes->list, Note, i);
		g_autofree char *topic = g_strconcat("profile-", note->topic, NULL);

		if (note->others > 0)
			iteration_warn(it, topic, "profile: %s (and %u more like it)",
				       note->sentence, note->others);
		else
			iteration_warn(it, topic, "profile: %s", note->sentence);
	}
}
