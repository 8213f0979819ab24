/* Rendered files held in memory by their paths. Directories are implied by the paths. */
#pragma once
#include "results/render/file-set.h"

#define FILE_MAP_FILES_MAX 100000

/* Path to GBytes, whose data is followed by a NUL. Release with g_tree_unref(). */
typedef GTree FileMap;

FileMap *file_map_from_files(const FileSet *files);
/* From an "a(ayay)" that is not trusted: what has no proper path is left out. */
FileMap *file_map_from_wire(GVariant *files);

/* Each accepts a NULL @map as an empty one. The results are borrowed, or NULL. */
GBytes *file_map_file(FileMap *map, const char *path);
const char *file_map_text(FileMap *map, const char *path);
bool file_map_has_dir(FileMap *map, const char *path);

typedef void FileMapVisitor(void *data, const char *name, bool is_dir);
/* Visits once each name in the directory @path, which is "" for the top. */
void file_map_list(FileMap *map, const char *path, FileMapVisitor *visit, void *data);
