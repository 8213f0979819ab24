#include "runner/spec/revision.h"

#include <errno.h>

#include "runner/spec/git.h"
#include "util/error.h"

struct revision_finder {
	const Origin *origin;
	/* A directory and a revision's text, to what git said of them, as a Revision. */
	GHashTable *known;
	/* Borrowed from those, in order, and then NULL. */
	GPtrArray *commits;
};

void revision_free(Revision *revision)
{
	if (!revision)
		return;
	g_free(revision->text);
	g_free(revision->commit);
	g_free(revision->source_dir);
	g_free(revision->source_top);
	g_free(revision->dir);
	g_free(revision->top);
	g_free(revision);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Revision, revision_free)

RevisionFinder *revision_finder_new(const Origin *origin)
{
	RevisionFinder *finder = g_new(RevisionFinder, 1);

	*finder = (RevisionFinder){
		.origin = origin,
		.known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
					       (GDestroyNotify)revision_free),
		.commits = g_ptr_array_new(),
	};
	g_ptr_array_add(finder->commits, NULL);
	return finder;
}

void revision_finder_free(RevisionFinder *finder)
{
	if (!finder)
		return;
	g_hash_table_unref(finder->known);
	g_ptr_array_unref(finder->commits);
	g_free(finder);
}

const char *const *revision_finder_commits(const RevisionFinder *finder)
{
	return (const char *const *)finder->commits->pdata;
}

char *revision_checkouts_path(const char *const *env)
{
	static char name[sizeof(CHECKOUTS_PREFIX) + 16];
	const char *temporary = g_environ_getenv((char **)env, "TMPDIR");

	if (!*name)
		g_snprintf(name, sizeof(name), CHECKOUTS_PREFIX "%08x%08x", g_random_int(),
			   g_random_int());
	return g_build_filename(temporary && *temporary == '/' ? temporary : "/tmp", name, NULL);
}

/* Fills in the commit and the source's top, and as `dir` the way down from there. */
static Revision *ask_git(const RevisionFinder *finder, const char *text, const char *dir,
			 GError **error)
{
	const Origin *origin = finder->origin;
	g_autoptr(Revision) answer = g_new0(Revision, 1);
	unsigned index = finder->commits->len - 1;

	answer->source_top =
		git_output(dir, origin->env, error, "rev-parse", "--show-toplevel", NULL);
	if (answer->source_top)
		answer->dir =
			git_output(dir, origin->env, error, "rev-parse", "--show-prefix", NULL);
	if (!answer->dir) {
		g_prefix_error(error, "\"dir\" has to be in a git repository, and ");
		return NULL;
	}
	if (origin->commits && index < g_strv_length((char **)origin->commits))
		text = origin->commits[index];
	answer->commit =
		git_commit_of(dir, origin->env, g_str_equal(text, ".") ? "HEAD" : text, error);
	return answer->commit ? g_steal_pointer(&answer) : NULL;
}

static void append_lines(GString *out, const GPtrArray *lines)
{
	for (unsigned i = 0; i < lines->len; i++)
		g_string_append_printf(out, "\n%s", (const char *)lines->pdata[i]);
}

/* Variants share a checkout only if they build alike. All names have one length, which is fair. */
static char *name_checkout(const Revision *revision, const Settings *settings)
{
	g_autoptr(GString) key = g_string_new(NULL);

	g_string_printf(key, "%s\n%s\n%s", revision->source_top, revision->text, revision->commit);
	if (settings->build) {
		g_string_append_printf(key, "\n%s", settings->build);
		append_lines(key, settings->env);
		append_lines(key, settings->env_prepend);
	}

	g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key->str, -1);

	return g_strndup(hash, 12);
}

Revision *revision_find(RevisionFinder *finder, const char *text, const Settings *settings,
			GError **error)
{
	g_autofree char *key = g_strjoin("\n", settings->dir, text, NULL);
	Revision *answer = g_hash_table_lookup(finder->known, key);

	if (settings_only_observe(settings)) {
		fail(error, EINVAL, "it needs a command, and this run only observes; drop it");
		return NULL;
	}
	if (!answer) {
		answer = ask_git(finder, text, settings->dir, error);
		if (!answer)
			return NULL;
		g_hash_table_insert(finder->known, g_steal_pointer(&key), answer);
		g_ptr_array_insert(finder->commits, (int)finder->commits->len - 1, answer->commit);
	}

	Revision *revision = g_new(Revision, 1);

	*revision = (Revision){
		.text = g_strdup(text),
		.commit = g_strdup(answer->commit),
		.source_dir = g_strdup(settings->dir),
		.source_top = g_strdup(answer->source_top),
	};

	g_autofree char *all = revision_checkouts_path(finder->origin->env);
	g_autofree char *name = name_checkout(revision, settings);

	revision->top = g_build_filename(all, name, NULL);
	revision->dir = g_canonicalize_filename(answer->dir, revision->top);
	return revision;
}
