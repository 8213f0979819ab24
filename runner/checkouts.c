#include "runner/checkouts.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runner/hooks.h"
#include "runner/kept-files.h"
#include "runner/spec/git.h"
#include "util/error.h"
#include "util/io.h"

/* Written once the directory is locked. It also hides the directory from a repository around it. */
#define MARK ".gitignore"

static struct {
	unsigned holds;
	/* NULL while there is no directory. It is locked for as long as this process uses it. */
	char *path;
	int fd;
	/* The tops of the checkouts that are whole, and the directories that have been built. */
	GHashTable *whole, *built;
} checkouts;

void checkouts_hold(void)
{
	checkouts.holds++;
}

void checkouts_release(void)
{
	if (--checkouts.holds > 0 || !checkouts.path)
		return;
	kept_files_remove_tree(AT_FDCWD, checkouts.path);
	close(checkouts.fd);
	g_clear_pointer(&checkouts.path, g_free);
	g_clear_pointer(&checkouts.whole, g_hash_table_unref);
	g_clear_pointer(&checkouts.built, g_hash_table_unref);
}

/* Those of this user's processes that were killed. */
static void remove_abandoned(const char *parent)
{
	g_autoptr(GDir) dir = g_dir_open(parent, 0, NULL);

	for (const char *name; dir && (name = g_dir_read_name(dir));) {
		if (!g_str_has_prefix(name, CHECKOUTS_PREFIX))
			continue;

		g_autofree char *path = g_build_filename(parent, name, NULL);
		auto_close int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		struct stat st;

		if (fd >= 0 && fstat(fd, &st) == 0 && st.st_uid == geteuid() &&
		    !(st.st_mode & (S_IRWXG | S_IRWXO)) && faccessat(fd, MARK, F_OK, 0) == 0 &&
		    flock(fd, LOCK_EX | LOCK_NB) == 0)
			kept_files_remove_tree(AT_FDCWD, path);
	}
}

static bool make_directory(const Origin *origin, GError **error)
{
	g_autofree char *path = revision_checkouts_path(origin->env);
	g_autofree char *parent = g_path_get_dirname(path);

	remove_abandoned(parent);
	if (mkdir(path, 0700) < 0)
		return fail(error, errno,
			    "cannot make checkouts in %s: %s; set TMPDIR to another directory",
			    parent, g_strerror(errno));
	checkouts.fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	checkouts.path = g_steal_pointer(&path);
	checkouts.whole = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	checkouts.built = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	flock(checkouts.fd, LOCK_EX);
	return io_write_at(checkouts.fd, MARK, "*\n", 2, error);
}

static bool run_script(RunContext *context, const Variant *variant, GError **error)
{
	static const char script[] = {
#include "check-out.sh.inc"
	};
	const Revision *revision = variant->revision;
	g_auto(GStrv) env = git_forget_repository(g_strdupv((char **)context->origin->env));

	env = g_environ_setenv(env, "PERFMNT_SOURCE", revision->source_top, TRUE);
	env = g_environ_setenv(env, "PERFMNT_CHECKOUT", revision->top, TRUE);
	env = g_environ_setenv(env, "PERFMNT_COMMIT", revision->commit, TRUE);
	env = g_environ_setenv(env, "PERFMNT_WORKING_TREE",
			       g_str_equal(revision->text, ".") ? "yes" : "no", TRUE);

	const ProcessOptions options = {
		.command = script,
		.dir = checkouts.path,
		.env = env,
		.umask = context->origin->umask,
		.cpus = &context->origin->allowed,
		.stop_signal = SIGTERM,
		.stop_timeout_ns = variant->settings->stop_timeout_ns,
	};
	g_autofree char *subject = g_strconcat("the checkout of ", revision->text, NULL);

	context->progress.variant = variant->name;
	context_set_phase(context, "checkout");
	record_log(context->record, "checkout of %s in %s", revision->commit, revision->top);
	return hooks_run(context->hooks, subject, &options, error);
}

static bool check_out(RunContext *context, const Variant *variant, GError **error)
{
	const Revision *revision = variant->revision;

	if (!checkouts.path && !make_directory(context->origin, error))
		return false;
	if (!g_hash_table_contains(checkouts.whole, revision->top) &&
	    !run_script(context, variant, error))
		return false;
	g_hash_table_add(checkouts.whole, g_strdup(revision->top));

	/* `dir` may be one that git does not have, such as the directory to build in. */
	auto_close int fd = io_make_dir_at(AT_FDCWD, revision->dir, error);

	return fd >= 0;
}

bool checkouts_make(RunContext *context, GError **error)
{
	const GPtrArray *variants = plan_variants(context->plan);

	for (unsigned i = 0; i < variants->len; i++) {
		const Variant *variant = variants->pdata[i];

		if (variant->revision && !check_out(context, variant, error))
			return false;
	}
	return true;
}

bool checkouts_is_built(const Variant *variant)
{
	return variant->revision && g_hash_table_contains(checkouts.built, variant->revision->dir);
}

void checkouts_set_built(const Variant *variant)
{
	if (variant->revision)
		g_hash_table_add(checkouts.built, g_strdup(variant->revision->dir));
}
