/* The daemon's own log: standard error, which is a file in the store once it has detached. */
#pragma once
#include <glib.h>

/* Sends standard error to ".log" in @dir_fd, which is borrowed, or on a full disk to nowhere. */
void log_to_file(int dir_fd);
/* One line, after the time of day. Control characters are escaped. */
void log_line(const char *format, ...) G_GNUC_PRINTF(1, 2);
