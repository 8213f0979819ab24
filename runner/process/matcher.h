/* Finds processes by their command lines, as they appear. */
#pragma once
#include <glib.h>
#include <sys/types.h>

typedef struct matcher Matcher;

/* @pattern is valid. Neither perfmnt, nor @submitter or an ancestor of it, ever matches. */
Matcher *matcher_new(const char *pattern, pid_t submitter);
void matcher_free(Matcher *matcher);
/* A new array of pid_t: the matches that no earlier call gave. */
GArray *matcher_find_new(Matcher *matcher);
