#include "cli/commit-range.h"

#include <errno.h>
#include <string.h>

#include "runner/spec/git.h"
#include "util/error.h"

#define ENV(range) ((const char *const *)(range)->env)

static void find_start(CommitRange *range)
{
	range->start = range->good->pdata[0];
	for (unsigned i = range->good->len - 1; i > 0; i--) {
		g_autofree char *is_ancestor =
			git_output(".", ENV(range), NULL, "merge-base", "--is-ancestor",
				   range->good->pdata[i], range->bad, NULL);

		if (is_ancestor) {
			range->start = range->good->pdata[i];
			return;
		}
	}
}

static bool list_suspects(CommitRange *range, GError **error)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

	g_strv_builder_add_many(builder, "rev-list", "--bisect-all", range->bad, "--not", NULL);
	for (unsigned i = 0; i < range->good->len; i++)
		g_strv_builder_add(builder, range->good->pdata[i]);

	g_auto(GStrv) arguments = g_strv_builder_end(builder);
	g_autofree char *lines =
		git_outputv(".", ENV(range), (const char *const *)arguments, error);

	if (!lines)
		return false;
	g_strfreev(range->suspects);
	range->suspects = g_strsplit(lines, "\n", -1);
	for (char **line = range->suspects; *line; line++)
		(*line)[strcspn(*line, " ")] = '\0';
	find_start(range);
	return true;
}

bool commit_range_init(CommitRange *range, const char *good, const char *bad, GError **error)
{
	*range = (CommitRange){
		.env = g_get_environ(),
		.good = g_ptr_array_new_with_free_func(g_free),
		.skipped = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	};

	char *first = git_commit_of(".", ENV(range), good, error);

	if (!first)
		return false;
	g_ptr_array_add(range->good, first);
	range->bad = git_commit_of(".", ENV(range), bad, error);
	if (!range->bad)
		return false;

	g_autofree char *base =
		git_output(".", ENV(range), NULL, "merge-base", first, range->bad, NULL);

	if (g_str_equal(first, range->bad))
		return fail(error, EINVAL, "%s and %s are the same commit", good, bad);
	if (g_strcmp0(base, range->bad) == 0)
		return fail(error, EINVAL, "%s comes after %s; give the earlier, good commit first",
			    good, bad);
	if (g_strcmp0(base, first) != 0)
		return fail(error, EINVAL,
			    "%s is not an ancestor of %s; start from one that is%s%.12s", good, bad,
			    base ? ", such as " : "", base ? base : "");
	return list_suspects(range, error);
}

void commit_range_clear(CommitRange *range)
{
	g_strfreev(range->env);
	g_clear_pointer(&range->good, g_ptr_array_unref);
	g_free(range->bad);
	g_clear_pointer(&range->skipped, g_hash_table_unref);
	g_strfreev(range->suspects);
}

/* A broken commit's neighbours are often broken too, so each skip doubles the way from the middle.
 */
const char *commit_range_next(const CommitRange *range)
{
	unsigned to_pass = (1U << MIN(range->skips_in_a_row, 16U)) - 1;
	const char *next = NULL;

	for (char **suspect = range->suspects; *suspect; suspect++) {
		if (g_str_equal(*suspect, range->bad) ||
		    g_hash_table_contains(range->skipped, *suspect))
			continue;
		next = *suspect;
		if (to_pass-- == 0)
			break;
	}
	return next;
}

bool commit_range_mark(CommitRange *range, const char *commit, CommitMark mark, GError **error)
{
	range->skips_in_a_row = mark == COMMIT_SKIPPED ? range->skips_in_a_row + 1 : 0;
	if (mark == COMMIT_SKIPPED) {
		g_hash_table_add(range->skipped, g_strdup(commit));
		return true;
	}
	if (mark == COMMIT_GOOD) {
		g_ptr_array_add(range->good, g_strdup(commit));
	} else {
		g_free(range->bad);
		range->bad = g_strdup(commit);
	}
	return list_suspects(range, error);
}

char *commit_range_show(const CommitRange *range, const char *commit, const char *format)
{
	g_autofree char *option = g_strconcat("--format=", format, NULL);
	char *text = git_output(".", ENV(range), NULL, "log", "-1", "--no-show-signature",
				"--encoding=UTF-8", option, commit, "--", NULL);

	return text ? text : g_strdup("");
}
