/* Rendered files, by their path in a run directory: written to the store, or sent as live views. */
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef struct {
	char *path;
	GString *text;
} RenderedFile;

/* Of RenderedFile; release with g_ptr_array_unref(). */
typedef GPtrArray FileSet;

FileSet *file_set_new(void);
/* Adds an empty file, and lends out its text to be filled in. */
GString *file_set_add(FileSet *set, const char *path_format, ...) G_GNUC_PRINTF(2, 3);
/* Writes every file below @dir_fd. Each arrives by rename. */
bool file_set_write(const FileSet *set, int dir_fd, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FileSet, g_ptr_array_unref)
