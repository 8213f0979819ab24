#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/execute.h"
#include "cli/lookup.h"
#include "cli/terminal.h"
#include "results/tables/load-run.h"
#include "util/error.h"
#include "util/io.h"

/* Enough of a hash to tell two apart. */
#define HASH_DIGITS 12

/* A key whose value differs from the earlier run's. */
typedef struct {
	const char *key, *before, *after;
} ChangedFact;

/* Of ChangedFact: the keys that start with @prefix, and that both runs know. */
static void find_changes(const Pairs *before, const Pairs *after, const char *prefix,
			 GArray *changes)
{
	for (unsigned i = 0; i < after->len; i++) {
		const Pair *pair = &g_array_index(after, Pair, i);
		ChangedFact change = { pair->key, pairs_get(before, pair->key), pair->value };

		if (g_str_has_prefix(pair->key, prefix) && !g_str_has_prefix(pair->key, "noise_") &&
		    change.before && strcmp(change.before, change.after) != 0)
			g_array_append_val(changes, change);
	}
}

static void print_changes(const RunData *before, const RunData *after)
{
	g_autoptr(GArray) changes = g_array_new(FALSE, FALSE, sizeof(ChangedFact));
	const char *name = run_data_name(before);

	find_changes(before->host, after->host, "", changes);
	find_changes(before->info, after->info, "cpus", changes);
	find_changes(before->info, after->info, "program", changes);
	find_changes(before->info, after->info, "commit", changes);
	for (unsigned i = 0; i < changes->len; i++) {
		const ChangedFact *change = &g_array_index(changes, ChangedFact, i);
		bool is_hash =
			strstr(change->key, "sha256") || g_str_has_prefix(change->key, "commit");
		int length = is_hash ? HASH_DIGITS : -1;

		command_fail(STATUS_OK, "%s is %.*s, and in run %s was %.*s", change->key, length,
			     change->after, name, length, change->before);
	}
	if (!pairs_get(before->info, "program_sha256"))
		command_fail(STATUS_OK, "run %s has no hashes that would show a changed program",
			     name);
	else if (changes->len == 0 && after->state == STATE_DONE)
		command_fail(STATUS_OK, "the host and the programs are as in run %s", name);
}

static int report(void *data, const Place *place, const RunData *run, const GError *failure)
{
	print_changes(data, run);
	return terminal_report(place->path, run, failure, terminal_style());
}

/* Whoever can change a spec chooses what its rerun executes. */
static bool check_owner(const char *path, const char *given, GError **error)
{
	struct stat status;

	return g_strcmp0(path, given) == 0 ||
	       (stat(path, &status) == 0 && status.st_uid == geteuid()) ||
	       fail(error, EPERM,
		    "%s is another user's run; to run their commands as yourself, give that path",
		    path);
}

static bool read_run(const char *path, RunData *before, Draft *draft, GError **error)
{
	auto_close int dir_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	g_autoptr(GString) spec =
		dir_fd < 0 ? NULL : io_read_at(dir_fd, "spec.ini", SPEC_BYTES_MAX, error);

	if (dir_fd < 0)
		return fail_errno(error, "cannot open the run %s", path);
	if (!spec || !draft_read(draft, spec->str, spec->len, error)) {
		g_prefix_error(error, "%s: ", path);
		return false;
	}
	stored_run_load_texts(dir_fd, before);
	return true;
}

/* Goes where the spec was submitted. Without that in `info`, `dir` tells, unless the spec set it.
 */
static bool enter_directory(const RunData *before, const Draft *draft, GError **error)
{
	const char *dir = pairs_get(before->info, "submitted_in");

	if (!dir && !draft_sets_anywhere(draft, "dir"))
		dir = pairs_get(before->info, "dir");
	if (!dir) {
		command_fail(STATUS_OK,
			     "run %s does not say where it was submitted, so paths start here",
			     run_data_name(before));
		return true;
	}
	return chdir(dir) == 0 || fail(error, errno,
				       "cannot enter %s, the run's directory: %s; to run its spec "
				       "here, use perfmnt run",
				       dir, g_strerror(errno));
}

/* A name of its own is taken by the earlier run, so the new one is numbered after it. */
static bool plan_again(SpecFile *file, Draft *draft, char **sets, const RunData *before,
		       GError **error)
{
	if (!spec_file_from_draft(file, draft, sets, error))
		return false;
	if (g_strcmp0(spec_name(file->spec, NULL), run_data_name(before)) != 0)
		return true;

	g_autofree char *numbered = g_strdup_printf("name=%s-{n}", run_data_name(before));
	spec_file_clear(file);
	*file = (SpecFile){ 0 };
	return spec_file_from_draft(file, draft, (char *[]){ numbered, NULL }, error);
}

static int rerun_main(const Command *command, int argc, char **argv)
{
	g_autofree char *given_store = NULL, *given_output = NULL;
	g_auto(GStrv) sets = NULL;
	const GOptionEntry options[] = {
		SET_OPTION(sets),
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &given_output,
		  "Write the run there, and not to the store", "DIR" },
		STORE_OPTION(given_store),
		{ 0 },
	};
	g_autoptr(RunData) before = run_data_new();
	g_autoptr(Draft) draft = draft_new();
	g_auto(SpecFile) file = { 0 };
	g_autoptr(GError) error = NULL;

	if (!command_parse(command, options, &argc, &argv, 0, 1))
		return STATUS_USAGE;

	/* Both are relative to the directory that is about to be left. */
	g_autofree char *relative_store = lookup_store(given_store);
	g_autofree char *store = g_canonicalize_filename(relative_store, NULL);
	g_autofree char *output = given_output ? g_canonicalize_filename(given_output, NULL) : NULL;
	g_autofree char *path = lookup_run(argv[1], store, &error);

	if (!path || !check_owner(path, argv[1], &error) ||
	    !read_run(path, before, draft, &error) || !enter_directory(before, draft, &error) ||
	    !plan_again(&file, draft, sets, before, &error))
		return command_fail(STATUS_USAGE, "%s", error->message);
	return execute(&file, &(Execution){ .destination = { .output = output, .store = store },
					    .report = report,
					    .data = before });
}

const Command rerun_command = {
	.name = "rerun",
	.arguments = "[RUN] [--set KEY=VALUE] [-o DIR]",
	.summary = "Run a run's spec again, and name what differs in host and programs.",
	.main = rerun_main,
};
