#include "cli/spec-file.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "runner/resources/resources.h"
#include "util/error.h"
#include "util/io.h"

bool spec_file_parse(SpecFile *file, const char *bytes, size_t size, GError **error)
{
	file->origin = (Origin){
		.dir = g_get_current_dir(),
		.env = (const char *const *)g_get_environ(),
		.umask = umask(0),
		.pid = getpid(),
		.topology = topology_of_host(),
	};
	umask(file->origin.umask);
	/* A run that was killed outright may have left this process's CPUs narrowed. */
	keeper_recover(NULL);
	cpu_list_get_affinity(&file->origin.allowed, 0);
	file->spec = spec_parse(bytes, size, &file->origin, error);
	file->plan = file->spec ? plan_new(file->spec, error) : NULL;
	return file->plan && keeper_check(resources_needed(file->plan), true, error);
}

bool spec_file_from_draft(SpecFile *file, Draft *draft, char **sets, GError **error)
{
	for (char **set = sets; set && *set; set++)
		if (!draft_set(draft, *set, error))
			return false;

	g_autoptr(GString) text = draft_render(draft);
	if (spec_file_parse(file, text->str, text->len, error))
		return true;
	draft_explain(draft, *error);
	return false;
}

/* Stops just past the limit, so that the parser can name the line at which that is. */
static GString *read_spec(const char *path, GError **error)
{
	auto_close int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
						   : open(path, O_RDONLY | O_CLOEXEC);
	g_autoptr(GString) text = g_string_new(NULL);
	char bytes[16384];
	ssize_t size = -1;

	while (fd >= 0 && text->len <= SPEC_BYTES_MAX &&
	       (size = TEMP_FAILURE_RETRY(read(fd, bytes, sizeof(bytes)))) > 0)
		g_string_append_len(text, bytes, size);
	if (size >= 0)
		return g_steal_pointer(&text);
	if (errno == ENOENT && strchr(path, ' '))
		fail(error, ENOENT, "no such spec; to measure a command, use perfmnt bench");
	else
		fail_errno(error, "cannot read the spec");
	return NULL;
}

bool spec_file_load(SpecFile *file, const char *path, char **sets)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GString) text = read_spec(path, &error);
	g_autoptr(Draft) draft = draft_new();

	/* A draft has no comments, so without --set the run keeps the spec's own bytes. */
	if (text && (!sets || text->len > SPEC_BYTES_MAX))
		spec_file_parse(file, text->str, text->len, &error);
	else if (text && draft_read(draft, text->str, text->len, &error))
		spec_file_from_draft(file, draft, sets, &error);
	if (error && strcmp(path, "-") != 0 && !g_str_has_prefix(error->message, "--set"))
		g_prefix_error(&error, "%s: ", path);
	if (error)
		command_fail(STATUS_USAGE, "%s", error->message);
	return !error;
}

void spec_file_clear(SpecFile *file)
{
	plan_free(file->plan);
	spec_free(file->spec);
	g_free((char *)file->origin.dir);
	g_strfreev((char **)file->origin.env);
}
