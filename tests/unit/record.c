#include <signal.h>
#include <sys/resource.h>

#include "results/render/views.h"
#include "results/tables/columns.h"
#include "results/tables/load-run.h"
#include "tests/unit/run-fixture.h"
#include "util/error.h"

static const char *const just_default[] = { "default", NULL };

static Fixture *run_of(unsigned iterations)
{
	Fixture *fixture = fixture_new("interleaved");

	fixture_begin(fixture, just_default);
	for (unsigned i = 1; i <= iterations; i++)
		fixture_add(fixture, fixture_iteration(fixture, "default", i, i * 0.25), i <= 3);
	return fixture;
}

static void replace(const Fixture *fixture, const char *path, const char *text, size_t size)
{
	g_assert_true(io_write_at(fixture->dir_fd, path, text, size, NULL));
}

static int check_entry(const char *path, const struct stat *status, G_GNUC_UNUSED int type,
		       struct FTW *place)
{
	if (place->level > 0) {
		g_assert_cmpint(path[place->base], !=, '.');
		g_assert_true(status->st_mode == (S_IFREG | 0644) ||
			      status->st_mode == (S_IFDIR | 0755));
	}
	return 0;
}

static void assert_plain_files(const Fixture *fixture)
{
	g_assert_cmpint(nftw(fixture->path, check_entry, 16, FTW_PHYS), ==, 0);
}

static void an_ended_run_is_plain_files(void)
{
	g_autoptr(Fixture) fixture = run_of(2);
	struct stat status;

	assert_file_is(fixture, "state", "running\n");
	fixture_finish(fixture);
	assert_plain_files(fixture);
	assert_file_is(fixture, "state", "done\n");
	assert_file_is(fixture, "error", "");
	assert_file_is(fixture, "tables/samples.tsv",
		       "iteration\tvariant\tround\tkind\tmetric\tvalue\n"
		       "1\tdefault\t1\tmeasured\trss_peak_bytes\t8192\n"
		       "1\tdefault\t1\tmeasured\twall_seconds\t0.25\n"
		       "2\tdefault\t2\tmeasured\trss_peak_bytes\t8192\n"
		       "2\tdefault\t2\tmeasured\twall_seconds\t0.5\n");
	assert_file_is(fixture, "counters", "CPU1: task-clock\t250000000\n");
	assert_file_is(fixture, "iterations/1/cpu/1/task-clock", "125000000\n");
	assert_file_is(fixture, "rss", "bytes NA\npeak_bytes 8192\ntree_peak_bytes NA\n");
	assert_file_is(fixture, "jit",
		       "cpu_seconds NA\npreempted_seconds NA\nthreads NA\nmain_tid NA\n");

	g_autoptr(RunData) data = stored_run_load(fixture->dir_fd, NULL);
	g_assert_cmpint(fstat(fixture->dir_fd, &status), ==, 0);
	g_assert_cmpint(status.st_mtim.tv_sec * G_USEC_PER_SEC + status.st_mtim.tv_nsec / 1000, ==,
			timestamp_parse_us(pairs_get(data->info, "ended")));
}

static void add_thread(Iteration *it, const char *name, ThreadRole role, unsigned stays)
{
	Thread *thread = iteration_add_thread(it, 100, 100 + (int)it->threads->len);

	g_strlcpy(thread->name, name, sizeof(thread->name));
	thread->role = role;
	thread->stay_count = stays;
	thread->cpu_ns = stays * NS_PER_MS;
	for (unsigned i = 0; i < stays; i++) {
		Stay stay = { (int)i % 2, i * NS_PER_MS, NS_PER_MS, (i + 1) * NS_PER_MS };

		g_array_append_val(thread->stays, stay);
	}
	for (int cpu = 0; cpu < 2; cpu++)
		g_array_append_vals(thread->totals, &(Stay){ cpu, 0, thread->cpu_ns / 2, 0 }, 1);
}

static void views_are_the_same_after_recovery(void)
{
	g_autoptr(Fixture) fixture = run_of(1);
	Iteration *it = fixture_iteration(fixture, "default", 2, 1);
	const char *tenancy = "| CPU-0/1000us | CPU-1/1000us | =a\\tb\\n\\\\\xef\xbf\xbd\n"
			      "| CPU-0/33000us | CPU-1/33000us | 66 stays | C2 CompilerThre\n"
			      "| CPU-1/500000us | work\n";

	add_thread(it, "C2 CompilerThre", ROLE_JIT, 66);
	add_thread(it, "=a\tb\n\\\xe2", ROLE_APP, 2);
	fixture_add(fixture, it, true);
	assert_file_is(fixture, "iterations/2/tenancy", tenancy);
	assert_file_has(fixture, "tables/threads.tsv", "\t\\=a\\tb\\n\\\\\xef\xbf\xbd\tapp\t");

	g_autofree char *info = fixture_read(fixture, "iterations/2/info");
	g_assert_cmpint(unlinkat(fixture->dir_fd, "iterations/2/info", 0), ==, 0);
	g_assert_true(record_recover(fixture->dir_fd, STATE_INTERRUPTED, "it crashed", NULL));
	assert_file_is(fixture, "tenancy", tenancy);
	assert_file_is(fixture, "jit",
		       "cpu_seconds 0.066\npreempted_seconds 0\nthreads 1\nmain_tid 101\n");
	assert_file_is(fixture, "iterations/2/info", info);
	assert_plain_files(fixture);
}

/* The tables are written in turn, so a crash leaves one cut and those after it short. */
static void a_crash_leaves_no_half_iteration(void)
{
	g_autoptr(Fixture) whole = run_of(3);
	g_autoptr(Fixture) shorter = run_of(2);

	for (TableId cut = 0; cut < APPENDED_TABLES; cut++) {
		g_autofree char *long_text = fixture_read(whole, table_path(cut));
		g_autofree char *short_text = fixture_read(shorter, table_path(cut));
		size_t from = strlen(short_text), to = strlen(long_text);

		for (size_t size = from; size < to; size += cut == TABLE_SAMPLES ? 7 : 40) {
			g_autoptr(Fixture) crashed = run_of(2);

			for (TableId table = 0; table <= cut; table++) {
				g_autofree char *text = fixture_read(whole, table_path(table));

				replace(crashed, table_path(table), text,
					table == cut ? size : strlen(text));
			}
			g_assert_true(
				record_recover(crashed->dir_fd, STATE_INTERRUPTED, "gone", NULL));
			for (TableId table = 0; table < APPENDED_TABLES; table++) {
				g_autofree char *expected =
					fixture_read(shorter, table_path(table));

				assert_file_is(crashed, table_path(table), expected);
			}
			assert_file_is(crashed, "state", "interrupted\n");
			assert_file_has(crashed, "results/default/wall_seconds",
					"n 2\nmean 0.375\n");
		}
	}
}

static void recovery_finds_its_place_in_long_tables(void)
{
	g_autoptr(Fixture) fixture = run_of(5000);
	g_autofree char *samples = fixture_read(fixture, "tables/samples.tsv");
	g_autofree char *stays = fixture_read(fixture, "tables/stays.tsv");

	/* As after a power cut, which can leave files empty, or with NULs at the end. */
	replace(fixture, "state", "", 0);

	char *end = strstr(samples, "\n3778\t") + 1;
	memset(end, 0, 100);
	replace(fixture, "tables/samples.tsv", samples, (size_t)(end - samples) + 100);
	g_assert_true(record_recover(fixture->dir_fd, STATE_INTERRUPTED, "gone", NULL));
	strstr(stays, "\n3778\t")[1] = '\0';
	assert_file_is(fixture, "tables/stays.tsv", stays);
	assert_file_has(fixture, "results/default/wall_seconds", "n 3777\n");
	assert_file_is(fixture, "cpu/1/task-clock", "472125000000\n");
}

static void a_run_that_never_began_can_end(void)
{
	g_autoptr(Fixture) fixture = fixture_new("grouped");

	replace(fixture, "state", "queued\n", 7);
	replace(fixture, "info", "name q\n", 7);
	g_assert_true(record_recover(fixture->dir_fd, STATE_CANCELLED, "by\nits owner", NULL));
	g_assert_true(record_recover(fixture->dir_fd, STATE_FAILED, "too late", NULL));
	assert_file_is(fixture, "state", "cancelled\n");
	assert_file_is(fixture, "error", "by\\nits owner\n");
	assert_file_has(fixture, "info", "name q\nended 2");
	assert_file_has(fixture, "summary", "cancelled: by\\nits owner\n");
	assert_plain_files(fixture);

	g_autoptr(RunData) data = stored_run_load(fixture->dir_fd, NULL);
	g_assert_cmpuint(data->iterations, ==, 0);
}

static void a_failed_write_loses_only_its_iteration(void)
{
	g_autoptr(Fixture) fixture = run_of(0);
	g_autoptr(GError) error = NULL;
	struct rlimit before;

	signal(SIGXFSZ, SIG_IGN);
	g_assert_cmpint(getrlimit(RLIMIT_FSIZE, &before), ==, 0);
	g_assert_cmpint(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 3000, before.rlim_max }), ==, 0);
	while (record_add(fixture->record,
			  fixture_iteration(fixture, "default", fixture->iterations + 1, 1), false,
			  &error))
		continue;

	bool finished = record_finish(fixture->record, STATE_DONE, NULL, NULL);
	g_assert_cmpint(setrlimit(RLIMIT_FSIZE, &before), ==, 0);
	g_assert_error(error, PERFMNT_ERROR, EFBIG);
	g_assert_false(finished);
	assert_file_is(fixture, "state", "failed\n");
	assert_file_is(fixture, "error", "cannot write report.html: File too large\n");
	assert_file_has(fixture, "summary", "failed: cannot write report.html");
	assert_plain_files(fixture);

	g_autoptr(RunData) data = stored_run_load(fixture->dir_fd, NULL);
	g_assert_cmpuint(data->iterations, ==, fixture->iterations - 1);
}

static void warnings_are_on_disk_while_it_runs(void)
{
	g_autoptr(Fixture) fixture = run_of(0);
	g_autoptr(FileSet) views = file_set_new();

	for (unsigned i = 1; i <= 2; i++) {
		Iteration *it = fixture_iteration(fixture, "default", i, 1);

		iteration_warn(it, "noise", "it was noisy");
		fixture_add(fixture, it, false);
		assert_file_has(fixture, "warnings", "iteration 1: it was noisy");
	}
	record_render_views(fixture->record, NULL, views);
	assert_file_is(fixture, "warnings", "iteration 1: it was noisy (also in 2)\n");
}

static void odd_metric_names_get_files(void)
{
	g_autoptr(Fixture) fixture = run_of(0);
	Iteration *it = fixture_iteration(fixture, "default", 1, 1);
	g_autofree char *very_long = g_strnfill(600, 'x');

	metrics_set(it->metrics, "cpu/event=0xc0/", 7);
	metrics_set(it->metrics, "..", 8);
	metrics_set(it->metrics, very_long, 9);
	fixture_add(fixture, it, true);
	fixture_finish(fixture);
	assert_file_has(fixture, "results/default/cpu%2Fevent=0xc0%2F", "n 1\nmean 7\nstddev NA\n");
	assert_file_has(fixture, "results/default/%2E.", "mean 8\n");
}

static void assert_refused(const Fixture *fixture, const char *message)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(RunData) data = stored_run_load(fixture->dir_fd, &error);

	g_assert_null(data);
	assert_contains(error->message, message);
}

static void damage_is_named(void)
{
	static const char *const cases[][4] = {
		{ "tables/samples.tsv", "0.5", "0,5",
		  "samples.tsv, line 5: \"0,5\" is not a number" },
		{ "tables/samples.tsv", "0.5", "inf", "line 5: \"inf\" is not a number" },
		{ "tables/samples.tsv", "0.5", "0.6", "was cut or changed after the run ended" },
		{ "tables/samples.tsv", "0.75\n", "0.7", "line 6: the table is cut off" },
		{ "tables/samples.tsv", "\t8192", "", "line 2: it has 5 cells, not 6" },
		{ "tables/samples.tsv", "wall_seconds", "rss_peak_bytes", "is there twice" },
		{ "tables/samples.tsv", "wall_seconds", "wall", "has no wall_seconds row" },
		{ "tables/samples.tsv", "metric", "name", "the header is not" },
		{ "tables/iterations.tsv", "measured", "warmup",
		  "disagrees with tables/iterations" },
		{ "tables/iterations.tsv", "\n2\t", "\n1\t", "out of order" },
		{ "tables/variants.tsv", "default", "other",
		  "\"default\" is not in tables/variants" },
		{ "info", "order", "odour", "info is missing or damaged" },
		{ "format", "1", "2", "has format \"2\"" },
		{ "state", "done", "do", "state file is damaged" },
	};
	g_autoptr(Fixture) fixture = run_of(3);

	fixture_finish(fixture);
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *good = fixture_read(fixture, cases[i][0]);
		g_autoptr(GString) bad = g_string_new(good);

		g_assert_cmpuint(g_string_replace(bad, cases[i][1], cases[i][2], 1), ==, 1);
		replace(fixture, cases[i][0], bad->str, bad->len);
		assert_refused(fixture, cases[i][3]);
		replace(fixture, cases[i][0], good, strlen(good));
	}
}

static void every_cut_of_the_samples_is_refused(void)
{
	g_autoptr(Fixture) fixture = run_of(3);
	g_autofree char *samples = fixture_read(fixture, "tables/samples.tsv");

	fixture_finish(fixture);
	for (size_t size = 0; size < strlen(samples); size++) {
		replace(fixture, "tables/samples.tsv", samples, size);
		assert_refused(fixture, "tables/samples.tsv");
	}
}

/* A real run, less its report. Later versions must go on reading it as it is. */
static void a_stored_run_of_format_1_opens_whole(void)
{
	auto_close int dir_fd = open(TEST_DATA "/run-format-1", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	const Fixture stored = { .dir_fd = dir_fd };
	g_autoptr(GError) error = NULL;
	g_autoptr(RunData) data = stored_run_load(dir_fd, &error);
	g_autoptr(FileSet) views = file_set_new();

	g_assert_no_error(error);
	g_assert_cmpuint(data->of_kind[KIND_WARMUP], ==, 2);
	g_assert_cmpuint(data->of_kind[KIND_MEASURED], ==, 6);

	const VariantData *heavy = data->variants->pdata[1];
	g_assert_cmpstr(pairs_get(heavy->params, "work"), ==, "200");
	g_assert_cmpfloat(
		samples_statistics(sample_set_find(&heavy->samples, "throughput_rps")).median, ==,
		490.42);
	for (unsigned number = 1; number <= 8; number++) {
		g_autoptr(Iteration) it = stored_run_load_iteration(dir_fd, data, number, &error);

		g_assert_no_error(error);
		g_assert_true(it->pulses->len == 2 && it->counts->len == 2 && it->series->len > 0);
		g_assert_cmpuint(iteration_role_total(it, ROLE_JIT).threads, ==, 1);
		if (number == 8)
			views_render(it, views);
	}
	for (unsigned i = 0; i < views->len; i++) {
		const RenderedFile *view = views->pdata[i];

		assert_file_is(&stored, view->path, view->text->str);
	}
}

/* Recovery reads every table, and renders everything from what it has read. */
static void a_run_with_random_damage_still_ends(void)
{
	static const char bytes[] = "\t\n\n0099-.eNA\\\xff";

	for (int i = 0; i < 120; i++) {
		g_autoptr(Fixture) fixture = run_of(2);
		const char *path = table_path((TableId)i % TABLE_COMPARE);
		g_autofree char *text = fixture_read(fixture, path);
		int size = (int)strlen(text);

		for (int j = 0; j < 2; j++)
			text[g_test_rand_int_range(size / 3, size)] =
				bytes[g_test_rand_int_range(0, sizeof(bytes))];
		replace(fixture, path, text, (size_t)size);
		g_assert_true(record_recover(fixture->dir_fd, STATE_INTERRUPTED, "gone", NULL));

		g_autofree char *state = fixture_read(fixture, "state");
		if (strcmp(state, "interrupted\n") != 0) {
			g_assert_cmpstr(state, ==, "failed\n");
			assert_file_has(fixture, "error", "gone; tables/");
		}
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/record/plain-files", an_ended_run_is_plain_files);
	g_test_add_func("/record/failed-write", a_failed_write_loses_only_its_iteration);
	g_test_add_func("/record/live-warnings", warnings_are_on_disk_while_it_runs);
	g_test_add_func("/record/odd-names", odd_metric_names_get_files);
	g_test_add_func("/recovery/views", views_are_the_same_after_recovery);
	g_test_add_func("/recovery/crash", a_crash_leaves_no_half_iteration);
	g_test_add_func("/recovery/long-tables", recovery_finds_its_place_in_long_tables);
	g_test_add_func("/recovery/never-began", a_run_that_never_began_can_end);
	g_test_add_func("/recovery/random-damage", a_run_with_random_damage_still_ends);
	g_test_add_func("/stored-run/damage", damage_is_named);
	g_test_add_func("/stored-run/cuts", every_cut_of_the_samples_is_refused);
	g_test_add_func("/stored-run/format-1", a_stored_run_of_format_1_opens_whole);
	return g_test_run();
}
