#include "runner/server/log-tail.h"

#include <glib/gstdio.h>
#include <stdio.h>
#include <sys/stat.h>

#include "util/error.h"
#include "util/io.h"

typedef struct {
	char *dir, *path, *rotated;
	GString *seen;
	LogTail *tail;
} Fixture;

static void collect(void *data, const char *lines, size_t size)
{
	g_string_append_len(data, lines, (gssize)size);
}

static void put(const char *path, const char *mode, const char *text)
{
	FILE *file = fopen(path, mode);

	fputs(text, file);
	fclose(file);
}

/* @old is what an earlier start left in the log, or NULL. */
static void set_up(Fixture *f, const void *old)
{
	f->dir = g_dir_make_tmp("log-tail.XXXXXX", NULL);
	f->path = g_build_filename(f->dir, "log", NULL);
	f->rotated = g_build_filename(f->dir, "log.1", NULL);
	f->seen = g_string_new(NULL);
	if (old)
		put(f->path, "w", old);
	f->tail = log_tail_new(f->path, collect, f->seen, NULL);
	g_assert_nonnull(f->tail);
}

static void tear_down(Fixture *f, G_GNUC_UNUSED const void *old)
{
	log_tail_free(f->tail);
	g_remove(f->path);
	g_remove(f->rotated);
	g_remove(f->dir);
	g_free(f->path);
	g_free(f->rotated);
	g_free(f->dir);
	g_string_free(f->seen, TRUE);
}

static void expect(Fixture *f, const char *lines)
{
	g_assert_true(log_tail_poll(f->tail, NULL));
	g_assert_cmpstr(f->seen->str, ==, lines);
	g_string_truncate(f->seen, 0);
}

static void old_lines_do_not_count(Fixture *f, G_GNUC_UNUSED const void *old)
{
	expect(f, "");
	g_assert_cmpint(utimensat(AT_FDCWD, f->path, NULL, 0), ==, 0);
	put(f->path, "a", "");
	expect(f, "");
	put(f->path, "a", "starting\nrea");
	expect(f, "starting\n");
	put(f->path, "a", "dy\n");
	expect(f, "ready\n");
	expect(f, "");
}

static void a_new_file_is_read_whole(Fixture *f, G_GNUC_UNUSED const void *old)
{
	expect(f, "");
	g_assert_false(log_tail_found(f->tail));
	put(f->path, "w", "ready\n");
	expect(f, "ready\n");
}

static void truncation_starts_again(Fixture *f, G_GNUC_UNUSED const void *old)
{
	put(f->path, "w", "up\n");
	expect(f, "up\n");
	put(f->path, "w", "longer than before\n");
	expect(f, "longer than before\n");
}

static void the_same_bytes_written_again_count(Fixture *f, const void *old)
{
	put(f->path, "w", old);
	expect(f, old);
	expect(f, "");
}

static void rotation_loses_nothing(Fixture *f, G_GNUC_UNUSED const void *old)
{
	g_assert_cmpint(g_rename(f->path, f->rotated), ==, 0);
	expect(f, "");
	put(f->rotated, "a", "last\n");
	put(f->path, "w", "first\n");
	expect(f, "last\nfirst\n");
}

static void an_endless_line_is_skipped(Fixture *f, G_GNUC_UNUSED const void *old)
{
	g_autofree char *line = g_strnfill(2 * OUTPUT_LINE_BYTES_MAX, 'x');

	put(f->path, "a", line);
	put(f->path, "a", "\nready\n");
	expect(f, "ready\n");
}

static void a_fifo_is_refused(Fixture *f, G_GNUC_UNUSED const void *old)
{
	g_autoptr(GError) error = NULL;

	g_assert_cmpint(mkfifo(f->path, 0600), ==, 0);
	g_assert_false(log_tail_poll(f->tail, &error));
	g_assert_error(error, PERFMNT_ERROR, EINVAL);
}

#define ADD(old, test) g_test_add("/log-tail/" #test, Fixture, old, set_up, test, tear_down)

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	ADD("ready\n", old_lines_do_not_count);
	ADD(NULL, a_new_file_is_read_whole);
	ADD("ready\n", truncation_starts_again);
	ADD("ready\n", the_same_bytes_written_again_count);
	ADD("ready\n", rotation_loses_nothing);
	ADD("ready\n", an_endless_line_is_skipped);
	ADD(NULL, a_fifo_is_refused);
	return g_test_run();
}
