/* Lines for a person at a terminal: of a limited width, perhaps in colour. All text is escaped. */
#pragma once
#include <glib.h>
#include <stdbool.h>

#define SCREEN_COLUMNS 80

typedef enum {
	TONE_PLAIN,
	TONE_STRONG,
	TONE_FAINT,
	TONE_GOOD,
	TONE_BAD,
	TONE_CAUTION,
} Tone;

typedef struct {
	/* Borrowed. */
	GString *out;
	int columns;
	bool colour;
	/* Where the next text goes, of which @pending blanks are still to be written. */
	int column, pending;
	int lines;
} Screen;

/* With 0 @columns it has SCREEN_COLUMNS. */
Screen screen_new(GString *out, int columns, bool colour);
/* How many columns @text takes. */
int screen_width(const char *text);
/* How many are left on this line. */
int screen_room(const Screen *screen);

void screen_put(Screen *screen, Tone tone, const char *text);
/* In at most @width columns, with the middle left out if need be. */
void screen_put_cut(Screen *screen, Tone tone, const char *text, int width);
/* So that it ends at @column. */
void screen_put_right(Screen *screen, Tone tone, const char *text, int column);
/* Always leaves a blank after text. */
void screen_move_to(Screen *screen, int column);
void screen_end_line(Screen *screen);
/*
 * From the current column on, in at most @max_lines, of which the later ones start at @indent.
 * Ends the line.
 */
void screen_put_wrapped(Screen *screen, Tone tone, const char *text, int indent, int max_lines);
