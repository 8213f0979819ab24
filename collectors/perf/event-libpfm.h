/*
 * libpfm4's names. The library is loaded at the first need: relocating its tables takes as long as
 * the rest of perfmnt's start, and most runs name only the usual events.
 */
#pragma once
#include "collectors/perf/perf-event.h"

/* The error is ENOENT for a name that it does not know. */
bool event_encode_libpfm(const char *name, EventCode *code, GError **error);
/* The name of each hardware event that it knows for this host. The array owns them. */
GPtrArray *event_model_names(void);
