/* The files of a history, for `series/NAME/` in the mount and for `perfmnt history`. */
#pragma once
#include "results/history/history.h"

typedef struct {
	const char *name;
	/* Of a history that has been analysed. */
	void (*render)(const History *history, GString *out);
} HistoryFile;

/* Ends with one whose name is NULL. */
extern const HistoryFile history_files[];

/* NULL if there is none of that name. */
const HistoryFile *history_file_find(const char *name);
