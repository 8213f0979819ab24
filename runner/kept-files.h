/* PERFMNT_FILES: the directory in which commands and hooks leave what is to be kept. */
#pragma once
#include "results/model/warnings.h"
#include "runner/context.h"

#define FILES_ENTRIES_MAX 100000
/* A directory of the run for files that are needed only while it lasts. */
#define SCRATCH_PATH ".scratch"

/*
 * Makes sure that it exists, and gives its absolute path; NULL on error. An iteration that is not
 * sure to be @kept gets a directory that all such iterations use in turn, which costs less.
 */
char *kept_files_open(const RunPlace *place, unsigned iteration, bool kept, GError **error);
/* Empties that shared directory; or with @keep, hands it to @iteration if it holds anything. */
bool kept_files_release_shared(const RunPlace *place, unsigned iteration, bool keep,
			       GError **error);
/*
 * Leaves only plain files and directories in the iteration's, with the modes of a run directory.
 * Past @limit_bytes or FILES_ENTRIES_MAX it is EFBIG, and nothing is deleted for that.
 */
bool kept_files_seal(int run_dir_fd, unsigned iteration, uint64_t limit_bytes, Warnings *warnings,
		     GError **error);
/* At the end of a run. It removes SCRATCH_PATH too. */
void kept_files_remove_shared(int run_dir_fd);
/* For a run that has lost its supervisor: does what that had yet to do of the above. */
void kept_files_recover(int run_dir_fd);
/* Removes @name and all in it, through no link, even where directories are read-only. */
void kept_files_remove_tree(int parent_fd, const char *name);
