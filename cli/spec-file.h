/* A spec, planned for this very process as its submitter. Clear it even if loading failed. */
#pragma once
#include "runner/spec/plan.h"

typedef struct {
	Origin origin;
	Spec *spec;
	Plan *plan;
} SpecFile;

bool spec_file_parse(SpecFile *file, const char *bytes, size_t size, GError **error);
/* "-" is standard input. Prints the fault and returns false for a bad spec. */
bool spec_file_load(SpecFile *file, const char *path);
void spec_file_clear(SpecFile *file);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SpecFile, spec_file_clear)
