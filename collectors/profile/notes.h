/* Warnings that arise off the main thread, kept until they can be handed to the iteration. */
#pragma once
#include "results/model/iteration.h"

typedef struct notes Notes;

Notes *notes_new(void);
void notes_free(Notes *notes);
/* Of one @topic, a static string, the first sentence is kept and the others are counted. */
void notes_add(Notes *notes, const char *topic, const char *format, ...) G_GNUC_PRINTF(3, 4);
void notes_add_to_iteration(const Notes *notes, Iteration *it);
