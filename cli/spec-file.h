/* A spec, planned for this very process as its submitter. Clear it even if loading failed. */
#pragma once
#include "runner/spec/draft.h"
#include "runner/spec/plan.h"

/* The row of a command's options that fills the char **@variable. */
#define SET_OPTION(variable)                                                  \
	{                                                                     \
		"set", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(variable),        \
			"Set any key, also as SECTION.KEY=VALUE", "KEY=VALUE" \
	}

typedef struct {
	Origin origin;
	Spec *spec;
	Plan *plan;
} SpecFile;

bool spec_file_parse(SpecFile *file, const char *bytes, size_t size, GError **error);
/* Applies the values of --set to @draft first. @sets may be NULL. Errors name their source. */
bool spec_file_from_draft(SpecFile *file, Draft *draft, char **sets, GError **error);
/* "-" is standard input. Prints the fault and returns false for a bad spec. */
bool spec_file_load(SpecFile *file, const char *path, char **sets);
void spec_file_clear(SpecFile *file);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SpecFile, spec_file_clear)
