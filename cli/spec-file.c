#include "cli/spec-file.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "util/error.h"
#include "util/io.h"

static bool feed(Spec *spec, const char *path, GError **error)
{
	auto_close int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
						   : open(path, O_RDONLY | O_CLOEXEC);
	char bytes[16384];
	ssize_t size = -1;

	while (fd >= 0 && (size = TEMP_FAILURE_RETRY(read(fd, bytes, sizeof(bytes)))) > 0)
		if (!spec_feed(spec, bytes, size, error))
			return false;
	if (size < 0 && errno == ENOENT && strchr(path, ' '))
		return fail(error, ENOENT,
			    "no such spec; to measure a command, write: echo 'command = ...' | "
			    "perfmnt run -");
	return size < 0 ? fail_errno(error, "cannot read the spec") : spec_finish(spec, error);
}

bool spec_file_load(SpecFile *file, const char *path)
{
	g_autoptr(GError) error = NULL;

	*file = (SpecFile){ .origin = {
				    .dir = g_get_current_dir(),
				    .env = (const char *const *)g_get_environ(),
				    .umask = umask(0),
				    .pid = getpid(),
				    .topology = topology_of_host(),
			    } };
	umask(file->origin.umask);
	cpu_list_get_affinity(&file->origin.allowed, 0);

	file->spec = spec_new(&file->origin);
	if (feed(file->spec, path, &error))
		file->plan = plan_new(file->spec, &error);
	if (error && strcmp(path, "-") != 0)
		g_prefix_error(&error, "%s: ", path);
	if (error)
		command_fail(STATUS_USAGE, "%s", error->message);
	return file->plan;
}

void spec_file_clear(SpecFile *file)
{
	plan_free(file->plan);
	spec_free(file->spec);
	g_free((char *)file->origin.dir);
	g_strfreev((char **)file->origin.env);
}
