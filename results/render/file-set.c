#include "results/render/file-set.h"

#include "util/io.h"

static void rendered_file_free(void *data)
{
	RenderedFile *file = data;

	g_free(file->path);
	g_string_free(file->text, TRUE);
	g_free(file);
}

FileSet *file_set_new(void)
{
	return g_ptr_array_new_with_free_func(rendered_file_free);
}

GString *file_set_add(FileSet *set, const char *path_format, ...)
{
	RenderedFile *file = g_new(RenderedFile, 1);
	va_list args;

	va_start(args, path_format);
	file->path = g_strdup_vprintf(path_format, args);
	va_end(args);
	file->text = g_string_new(NULL);
	g_ptr_array_add(set, file);
	return file->text;
}

bool file_set_write(const FileSet *set, int dir_fd, GError **error)
{
	for (unsigned i = 0; i < set->len; i++) {
		const RenderedFile *file = set->pdata[i];

		if (!io_replace_at(dir_fd, file->path, file->text->str, file->text->len, error))
			return false;
	}
	return true;
}
