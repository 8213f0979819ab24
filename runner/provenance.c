#include "runner/provenance.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runner/process/command-line.h"
#include "runner/spec/git.h"
#include "util/io.h"

Provenance *provenance_new(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

void provenance_free(Provenance *provenance)
{
	g_hash_table_unref(provenance);
}

/* As KEY for the first variant, and KEY.N for the Nth. @value may be NULL. */
static void put(const Trial *trial, const char *key, const char *value)
{
	unsigned index = trial->variant->index;
	g_autofree char *numbered =
		index ? g_strdup_printf("%s.%u", key, index + 1) : g_strdup(key);

	if (value)
		record_set_info(trial->context->record, numbered, value);
}

/* Borrowed from @provenance. NULL if the file cannot be read. */
static const char *hash_file(Provenance *provenance, const char *path)
{
	auto_close int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
		return NULL;

	/* With the time, as each variant's `setup` may build to the same path. */
	g_autofree char *key = g_strdup_printf("%lld.%ld %s", (long long)status.st_ctim.tv_sec,
					       status.st_ctim.tv_nsec, path);
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
	guchar block[1 << 16];
	ssize_t size;

	if (g_hash_table_contains(provenance, key))
		return g_hash_table_lookup(provenance, key);
	while ((size = read(fd, block, sizeof(block))) > 0)
		g_checksum_update(checksum, block, size);

	char *hash = size == 0 ? g_strdup(g_checksum_get_string(checksum)) : NULL;

	g_hash_table_insert(provenance, g_steal_pointer(&key), hash);
	return hash;
}

/* Spares the start of git where there is no repository. */
static bool is_in_repository(const char *dir)
{
	g_autofree char *marker = g_build_filename(dir, ".git", NULL);
	g_autofree char *parent = g_path_get_dirname(dir);

	return access(marker, F_OK) == 0 || (!g_str_equal(parent, dir) && is_in_repository(parent));
}

/* NULL if the directory has none, or git is not installed. */
static char *read_commit(const Trial *trial)
{
	const char *dir = trial->settings->dir;

	if (!is_in_repository(dir))
		return NULL;
	return git_output(dir, (const char *const *)trial->env, NULL, "rev-parse", "--verify",
			  "HEAD", NULL);
}

/* The program that a shell starts first, if the command goes through one. Otherwise NULL. */
static char *find_program_in_shell(const Trial *trial)
{
	const Settings *settings = trial->settings;
	g_autofree char *word = command_line_uses_shell(settings->command, settings->shell)
					? command_line_first_program(settings->command)
					: NULL;

	return word ? command_line_find_program(word, settings->dir, trial->env, NULL) : NULL;
}

static bool is_script(const char *path)
{
	auto_close int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char start[2];

	return fd >= 0 && read(fd, start, 2) == 2 && memcmp(start, "#!", 2) == 0;
}

/* NULL unless @path is below @top. */
static const char *path_below(const char *path, const char *top)
{
	return g_str_has_prefix(path, top) && path[strlen(top)] == '/' ? path + strlen(top) + 1
								       : NULL;
}

/* The checkout's own copy of the program at @path, if that is another file. Otherwise NULL. */
static char *find_unused_copy(const Revision *revision, const char *path)
{
	g_autofree char *name = g_path_get_basename(path);
	const char *in_tree = path_below(path, revision->source_top);
	g_autofree char *copy = in_tree ? g_build_filename(revision->top, in_tree, NULL)
					: g_build_filename(revision->dir, name, NULL);
	g_autofree char *real_copy = realpath(copy, NULL), *real = realpath(path, NULL);

	if (path_below(path, revision->top) || !real_copy || g_strcmp0(real, real_copy) == 0 ||
	    !g_file_test(copy, G_FILE_TEST_IS_REGULAR) || access(copy, X_OK) != 0)
		return NULL;
	return g_steal_pointer(&copy);
}

/* Revisions that all run the working tree's build, or an installed one, pass any gate. */
static void warn_of_shared_program(const Trial *trial, const char *program)
{
	const Revision *revision = trial->variant->revision;
	g_autofree char *copy = revision ? find_unused_copy(revision, program) : NULL;

	/* A script that is named in full is how all revisions get the same benchmark. */
	if (!copy || (is_script(program) && strstr(trial->settings->command, program)))
		return;

	const char *in_dir = path_below(copy, revision->dir);

	warnings_add(trial->it->warnings, "shared-program", 0,
		     "every revision runs %s, not the one in its own checkout; give a relative "
		     "path%s%s",
		     program, in_dir ? ", as in ./" : "", in_dir ? in_dir : "");
}

void provenance_record(Provenance *provenance, const Trial *trial)
{
	const Settings *settings = trial->settings;
	const char *program = process_program(trial->command);
	g_autofree char *in_shell = find_program_in_shell(trial);

	put(trial, "program", program);
	put(trial, "program_in_shell", in_shell);
	put(trial, "program_sha256", hash_file(provenance, in_shell ? in_shell : program));

	if (in_shell || program)
		warn_of_shared_program(trial, in_shell ? in_shell : program);

	/* A variant's `setup` may check out another commit. */
	if (settings->setup || !g_hash_table_contains(provenance, settings->dir))
		g_hash_table_insert(provenance, g_strdup(settings->dir), read_commit(trial));
	put(trial, "commit", g_hash_table_lookup(provenance, settings->dir));
}
