/* An Origin, as it is read from the process that writes a spec and as it travels on the wire. */
#pragma once
#include "runner/spec/origin.h"

/* Of WIRE_ORIGIN_TYPE, and not floating. NULL, with EPERM, if thread @tid cannot be read. */
GVariant *origin_read(pid_t tid, const char *allowed_cpus, GError **error);
/* A floating copy of @writer that has those @commits. */
GVariant *origin_with_commits(GVariant *writer, const char *const *commits);
/* Fills in @origin, which borrows from @writer. Release it with origin_clear(). */
void origin_from_wire(GVariant *writer, Origin *origin);
void origin_clear(Origin *origin);
