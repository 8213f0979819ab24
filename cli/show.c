#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/lookup.h"
#include "cli/terminal.h"
#include "util/io.h"
#include "util/text.h"

static int compare_names(const void *a, const void *b)
{
	return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

static int print_names(const char *path)
{
	g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GString) text = g_string_new(NULL);

	for (const char *name; dir && (name = g_dir_read_name(dir));)
		g_ptr_array_add(names, g_strdup(name));
	g_ptr_array_sort(names, compare_names);
	for (unsigned i = 0; i < names->len; i++) {
		text_append_line(text, names->pdata[i]);
		g_string_append_c(text, '\n');
	}
	return command_print(text);
}

static int print_file(const char *run, const char *file)
{
	g_autofree char *path = g_build_filename(run, file, NULL);
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
	char bytes[65536];
	ssize_t size = -1;

	if (fd < 0 && errno == ENOENT)
		return command_fail(STATUS_USAGE, "%s has no file %s; give . to list its files",
				    run, file);
	while (fd >= 0 && (size = TEMP_FAILURE_RETRY(read(fd, bytes, sizeof(bytes)))) > 0)
		if (command_print(&(GString){ bytes, size, 0 }) != STATUS_OK)
			return STATUS_FAILED;
	if (size < 0 && errno == EISDIR)
		return print_names(path);
	return size == 0
		       ? STATUS_OK
		       : command_fail(STATUS_FAILED, "cannot read %s: %s", path, g_strerror(errno));
}

static int show_main(const Command *command, int argc, char **argv)
{
	g_autofree char *store = NULL;
	const GOptionEntry options[] = { STORE_OPTION(store), { 0 } };
	g_autoptr(GError) error = NULL;

	if (!command_parse(command, options, &argc, &argv, 0, 2))
		return STATUS_USAGE;

	g_autofree char *path = lookup_run(argv[1], store, &error);
	if (path && argc > 2)
		return print_file(path, argv[2]);

	/* From the samples, as a live run, or one of an earlier version, has no such file. */
	g_autoptr(RunData) data = path ? lookup_load(path, &error) : NULL;
	if (!data)
		return command_fail(STATUS_USAGE, "%s", error->message);
	return terminal_print_brief(data, path, terminal_style());
}

const Command show_command = {
	.name = "show",
	.arguments = "[RUN [FILE]]",
	.summary = "Print a run's results in brief, or one of its files.",
	.main = show_main,
};
