/* Prints a run's `brief` to suit standard output, which may be a terminal. */
#pragma once
#include "results/render/brief.h"

/* Colour if standard output is a terminal and NO_COLOR is not set, and that terminal's width. */
BriefStyle terminal_style(void);
/*
 * Of the run @data in the directory @path. A terminal also learns where the report is; anything
 * else gets the text of the file. Returns as command_print() does.
 */
int terminal_print_brief(const RunData *data, const char *path, BriefStyle style);
/* The same for a run that has just ended. A pipe or a file hides nothing from standard error. */
int terminal_report(const char *path, const RunData *data, const GError *failure, BriefStyle style);
