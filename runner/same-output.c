#include "runner/same-output.h"

#include <unistd.h>

#include "runner/kept-files.h"
#include "util/error.h"

/* The number of the first line in which they differ, or 0. */
static uint64_t find_difference(GMappedFile *a, GMappedFile *b)
{
	const char *ours = g_mapped_file_get_contents(a), *theirs = g_mapped_file_get_contents(b);
	size_t our_size = g_mapped_file_get_length(a), their_size = g_mapped_file_get_length(b);
	uint64_t line = 1;
	size_t same = 0;

	for (; same < MIN(our_size, their_size) && ours[same] == theirs[same]; same++)
		line += ours[same] == '\n';
	return same == our_size && same == their_size ? 0 : line;
}

bool same_output_check(const Trial *trial, const Variant **first, GError **error)
{
	unsigned group = trial->variant->baseline;
	g_autofree char *path = g_strdup_printf("%s/" SCRATCH_PATH "/expected.%u",
						trial->context->place->path, group);

	if (!first[group]) {
		first[group] = trial->variant;
		return link(trial->stdout_path, path) == 0 ||
		       fail_errno(error, "cannot keep the output for \"same-output\"");
	}

	g_autoptr(GMappedFile) expected = g_mapped_file_new(path, FALSE, NULL);
	g_autoptr(GMappedFile) actual = g_mapped_file_new(trial->stdout_path, FALSE, NULL);

	if (!expected || !actual)
		return fail(error, EIO,
			    "cannot read the output for \"same-output\"; no hook may remove "
			    "PERFMNT_STDOUT");

	uint64_t line = find_difference(expected, actual);

	if (line && first[group] == trial->variant)
		return fail(
			error, EDIFFERENT,
			"its output differs from its own first, from line %" G_GUINT64_FORMAT
			" on; \"same-output\" needs output that does not vary, so use \"check\"",
			line);
	return !line || fail(error, EDIFFERENT,
			     "its output differs from that of %s, from line %" G_GUINT64_FORMAT
			     " on; see stdout in their iterations, or drop \"same-output\"",
			     first[group]->name, line);
}
