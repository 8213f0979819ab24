/* What a variant really ran, as lines of `info`: its program, that file's hash, and its commit. */
#pragma once
#include "runner/trial.h"

typedef GHashTable Provenance;

/* It remembers the files and directories that it has looked at. */
Provenance *provenance_new(void);
void provenance_free(Provenance *provenance);
/* After a variant's first iteration that had a command. */
void provenance_record(Provenance *provenance, const Trial *trial);
