/* Rendered files held in memory by their paths. Directories are implied by the paths. */
#pragma once
#include "results/render/file-set.h"

#define SNAPSHOT_FILES_MAX 100000

/* Path to GBytes, whose data is followed by a NUL. Release with g_tree_unref(). */
typedef GTree Snapshot;

Snapshot *snapshot_from_files(const FileSet *files);
/* From an "a(ayay)" that is not trusted: what has no proper path is left out. */
Snapshot *snapshot_from_wire(GVariant *files);

/* Each accepts a NULL @snapshot as an empty one. The results are borrowed, or NULL. */
GBytes *snapshot_file(Snapshot *snapshot, const char *path);
const char *snapshot_text(Snapshot *snapshot, const char *path);
bool snapshot_has_dir(Snapshot *snapshot, const char *path);

typedef void SnapshotVisitor(void *data, const char *name, bool is_dir);
/* Visits once each name in the directory @path, which is "" for the top. */
void snapshot_list(Snapshot *snapshot, const char *path, SnapshotVisitor *visit, void *data);
