/* Follows a log file by its name, and gives only the lines that are written from now on. */
#pragma once
#include "runner/process/output.h"

typedef struct log_tail LogTail;

/* The file need not exist yet. NULL if it does, and is not a regular file that can be read. */
LogTail *log_tail_new(const char *path, OutputLines *reader, void *data, GError **error);
/* Accepts NULL. */
void log_tail_free(LogTail *tail);
/* Hands the new whole lines to the reader, also after the file was truncated or replaced. */
bool log_tail_poll(LogTail *tail, GError **error);
/* Whether there has been such a file at all. */
bool log_tail_found(const LogTail *tail);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(LogTail, log_tail_free)
