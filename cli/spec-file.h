/* A spec from a file or standard input, planned for this very process as its submitter. */
#pragma once
#include "runner/spec/plan.h"

typedef struct {
	Origin origin;
	Spec *spec;
	Plan *plan;
} SpecFile;

/* "-" is standard input. Prints the fault and returns false for a bad spec. Clear it either way. */
bool spec_file_load(SpecFile *file, const char *path);
void spec_file_clear(SpecFile *file);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SpecFile, spec_file_clear)
