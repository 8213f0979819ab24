/* A run directory that a test fills with made-up iterations. */
#pragma once
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "results/record/record.h"
#include "util/clock.h"
#include "util/io.h"

typedef struct {
	char *path;
	int dir_fd;
	Record *record;
	unsigned iterations;
} Fixture;

/* These tests write and sync thousands of files, which takes a busy disk many seconds. */
static inline const char *fixture_parent(void)
{
	struct statvfs memory;

	if (statvfs("/dev/shm", &memory) == 0 && memory.f_bavail * memory.f_frsize > 512 << 20 &&
	    access("/dev/shm", W_OK) == 0)
		return "/dev/shm";
	return g_get_tmp_dir();
}

/* With no variant yet, and not begun. */
static inline Fixture *fixture_new(const char *order)
{
	Fixture *fixture = g_new0(Fixture, 1);

	umask(022);
	fixture->path = g_mkdtemp(g_build_filename(fixture_parent(), "perfmnt-unit.XXXXXX", NULL));
	fixture->dir_fd = open(fixture->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	fixture->record = record_new(fixture->dir_fd);
	record_set_info(fixture->record, "name", "made-up");
	record_criteria(fixture->record)->interleaved = g_str_equal(order, "interleaved");
	return fixture;
}

static inline int fixture_remove(const char *path, G_GNUC_UNUSED const struct stat *status,
				 G_GNUC_UNUSED int type, G_GNUC_UNUSED struct FTW *place)
{
	return remove(path);
}

/* With KEEP_RUNS set the directory stays, to be looked at. */
static inline void fixture_free(Fixture *fixture)
{
	record_free(fixture->record);
	close(fixture->dir_fd);
	if (g_getenv("KEEP_RUNS"))
		g_test_message("kept %s", fixture->path);
	else
		nftw(fixture->path, fixture_remove, 16, FTW_DEPTH | FTW_PHYS);
	g_free(fixture->path);
	g_free(fixture);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fixture, fixture_free)

/* @variants ends with NULL. */
static inline void fixture_begin(Fixture *fixture, const char *const *variants)
{
	g_autoptr(GString) spec = g_string_new("command = work\n");
	g_autoptr(GError) error = NULL;

	for (; *variants; variants++)
		record_add_variant(fixture->record, *variants, "work --hard", NULL);
	record_begin(fixture->record, spec, "kernel 6.1\n", &error);
	g_assert_no_error(error);
}

/* The next one, measured and one thread strong. */
static inline Iteration *fixture_iteration(Fixture *fixture, const char *variant, unsigned round,
					   double wall_seconds)
{
	Iteration *it = iteration_new(++fixture->iterations, variant, KIND_MEASURED,
				      record_warnings(fixture->record));
	uint64_t wall_ns = (uint64_t)(wall_seconds * 1e9);
	Count count = { 1, g_intern_string("task-clock"), (double)(wall_ns >> 1), 1 };
	Stay stay = { 1, 0, wall_ns / 2, wall_ns };
	SeriesPoint point = { wall_ns / 2, -1, g_intern_string("rss_bytes"), 4096 };
	Thread *thread = iteration_add_thread(it, 100, 100);

	it->round = round;
	it->start_ns = NS_PER_S;
	it->end_ns = it->start_ns + wall_ns;
	it->started_unix_us = 1700000000123000;
	it->exit_code = 0;
	it->rss.peak_bytes = 8192;
	cpu_list_add(&it->cpus, 1);
	metrics_set(it->metrics, "wall_seconds", wall_seconds);
	metrics_set(it->metrics, "rss_peak_bytes", 8192);
	g_array_append_val(it->counts, count);
	g_array_append_val(it->series, point);
	strcpy(thread->name, "work");
	thread->cpu_ns = stay.cpu_ns;
	thread->stay_count = 1;
	g_array_append_val(thread->totals, stay);
	g_array_append_val(thread->stays, stay);
	return it;
}

static inline void fixture_add(Fixture *fixture, Iteration *it, bool keep)
{
	g_autoptr(GError) error = NULL;

	record_add(fixture->record, it, keep, &error);
	g_assert_no_error(error);
}

static inline void fixture_finish(Fixture *fixture)
{
	g_autoptr(GError) error = NULL;

	record_finish(fixture->record, STATE_DONE, NULL, &error);
	g_assert_no_error(error);
}

/* The caller owns the text. */
static inline char *fixture_read(const Fixture *fixture, const char *path)
{
	g_autoptr(GError) error = NULL;
	GString *text = io_read_at(fixture->dir_fd, path, SIZE_MAX, &error);

	g_assert_no_error(error);
	return g_string_free(text, FALSE);
}

static inline void assert_contains(const char *text, const char *part)
{
	if (!strstr(text, part))
		g_error("\"%s\" is not in:\n%.6000s", part, text);
}

static inline void assert_file_has(const Fixture *fixture, const char *path, const char *part)
{
	g_autofree char *text = fixture_read(fixture, path);

	assert_contains(text, part);
}

static inline void assert_file_is(const Fixture *fixture, const char *path, const char *expected)
{
	g_autofree char *text = fixture_read(fixture, path);

	g_assert_cmpstr(text, ==, expected);
}
