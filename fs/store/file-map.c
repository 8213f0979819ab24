#include "fs/store/file-map.h"

#include <limits.h>
#include <string.h>

#define DEPTH_MAX 3

static int compare_paths(const void *a, const void *b, G_GNUC_UNUSED void *data)
{
	return strcmp(a, b);
}

static Snapshot *snapshot_new(void)
{
	return g_tree_new_full(compare_paths, NULL, g_free, (GDestroyNotify)g_bytes_unref);
}

static void add(Snapshot *snapshot, const char *path, const char *data, size_t size)
{
	char *copy = g_malloc(size + 1);

	if (size > 0)
		memcpy(copy, data, size);
	copy[size] = '\0';
	g_tree_insert(snapshot, g_strdup(path), g_bytes_new_take(copy, size));
}

Snapshot *snapshot_from_files(const FileSet *files)
{
	Snapshot *snapshot = snapshot_new();

	for (unsigned i = 0; i < files->len; i++) {
		const RenderedFile *file = files->pdata[i];

		add(snapshot, file->path, file->text->str, file->text->len);
	}
	return snapshot;
}

static bool is_proper_path(const char *path)
{
	for (unsigned depth = 0; depth < DEPTH_MAX; depth++) {
		size_t length = strcspn(path, "/");

		if (length == 0 || length > NAME_MAX || strspn(path, ".") == length)
			return false;
		if (!path[length])
			return true;
		path += length + 1;
	}
	return false;
}

Snapshot *snapshot_from_wire(GVariant *files)
{
	Snapshot *snapshot = snapshot_new();
	size_t count = MIN(g_variant_n_children(files), SNAPSHOT_FILES_MAX);
	/* In a forged message, many files could share the same bytes. */
	size_t room = g_variant_get_size(files);

	for (size_t i = 0; i < count; i++) {
		g_autoptr(GVariant) content = NULL;
		g_autofree char *path = NULL;
		size_t size;

		g_variant_get_child(files, i, "(^ay@ay)", &path, &content);

		const char *data = g_variant_get_fixed_array(content, &size, 1);
		if (size + strlen(path) > room)
			break;
		room -= size + strlen(path);
		if (is_proper_path(path))
			add(snapshot, path, data, size);
	}
	return snapshot;
}

GBytes *snapshot_file(Snapshot *snapshot, const char *path)
{
	return snapshot ? g_tree_lookup(snapshot, path) : NULL;
}

const char *snapshot_text(Snapshot *snapshot, const char *path)
{
	GBytes *file = snapshot_file(snapshot, path);

	return file ? g_bytes_get_data(file, NULL) : NULL;
}

/* The first path from @from on, if it starts with @prefix. */
static const char *first_path(Snapshot *snapshot, const char *from, const char *prefix)
{
	GTreeNode *node = snapshot ? g_tree_lower_bound(snapshot, from) : NULL;

	return node && g_str_has_prefix(g_tree_node_key(node), prefix) ? g_tree_node_key(node)
								       : NULL;
}

bool snapshot_has_dir(Snapshot *snapshot, const char *path)
{
	g_autofree char *prefix = g_strconcat(path, "/", NULL);

	return first_path(snapshot, prefix, prefix) != NULL;
}

void snapshot_list(Snapshot *snapshot, const char *path, SnapshotVisitor *visit, void *data)
{
	g_autofree char *prefix = g_strconcat(path, *path ? "/" : "", NULL);

	for (const char *next = first_path(snapshot, prefix, prefix); next;) {
		const char *rest = next + strlen(prefix);
		g_autofree char *name = g_strndup(rest, strcspn(rest, "/"));
		bool is_dir = rest[strlen(name)] == '/';
		/* The least text that sorts after the file, or after all that the directory holds.
		 */
		g_autofree char *after = g_strconcat(prefix, name, is_dir ? "0" : "\1", NULL);

		visit(data, name, is_dir);
		next = first_path(snapshot, after, prefix);
	}
}
