#include "fs/store/file-map.h"

#include <limits.h>
#include <string.h>

#define DEPTH_MAX 3

static int compare_paths(const void *a, const void *b, G_GNUC_UNUSED void *data)
{
	return strcmp(a, b);
}

static FileMap *file_map_new(void)
{
	return g_tree_new_full(compare_paths, NULL, g_free, (GDestroyNotify)g_bytes_unref);
}

static void add(FileMap *map, const char *path, const char *data, size_t size)
{
	char *copy = g_malloc(size + 1);

	if (size > 0)
		memcpy(copy, data, size);
	copy[size] = '\0';
	g_tree_insert(map, g_strdup(path), g_bytes_new_take(copy, size));
}

FileMap *file_map_from_files(const FileSet *files)
{
	FileMap *map = file_map_new();

	for (unsigned i = 0; i < files->len; i++) {
		const RenderedFile *file = files->pdata[i];

		add(map, file->path, file->text->str, file->text->len);
	}
	return map;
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

FileMap *file_map_from_wire(GVariant *files)
{
	FileMap *map = file_map_new();
	size_t count = MIN(g_variant_n_children(files), FILE_MAP_FILES_MAX);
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
			add(map, path, data, size);
	}
	return map;
}

GBytes *file_map_file(FileMap *map, const char *path)
{
	return map ? g_tree_lookup(map, path) : NULL;
}

const char *file_map_text(FileMap *map, const char *path)
{
	GBytes *file = file_map_file(map, path);

	return file ? g_bytes_get_data(file, NULL) : NULL;
}

/* The first path from @from on, if it starts with @prefix. */
static const char *first_path(FileMap *map, const char *from, const char *prefix)
{
	GTreeNode *node = map ? g_tree_lower_bound(map, from) : NULL;

	return node && g_str_has_prefix(g_tree_node_key(node), prefix) ? g_tree_node_key(node)
								       : NULL;
}

bool file_map_has_dir(FileMap *map, const char *path)
{
	g_autofree char *prefix = g_strconcat(path, "/", NULL);

	return first_path(map, prefix, prefix) != NULL;
}

void file_map_list(FileMap *map, const char *path, FileMapVisitor *visit, void *data)
{
	g_autofree char *prefix = g_strconcat(path, *path ? "/" : "", NULL);

	for (const char *next = first_path(map, prefix, prefix); next;) {
		const char *rest = next + strlen(prefix);
		g_autofree char *name = g_strndup(rest, strcspn(rest, "/"));
		bool is_dir = rest[strlen(name)] == '/';
		/* The least text that sorts after the file, or after all that the directory holds.
		 */
		g_autofree char *after = g_strconcat(prefix, name, is_dir ? "0" : "\1", NULL);

		visit(data, name, is_dir);
		next = first_path(map, after, prefix);
	}
}
