/* Threads that had the same tid in turn, read back from the tables. */
#include <jansson.h>

#include "results/tables/load-run.h"
#include "tests/unit/run-fixture.h"

/* Its stays are on CPU 0, 1, 0 and so on, each @cpu_ns long. Only the first @kept are stored. */
static void add_thread(Iteration *it, pid_t tid, const char *name, uint64_t cpu_ns, unsigned stays,
		       unsigned kept)
{
	Thread *thread = iteration_add_thread(it, tid, tid);

	g_strlcpy(thread->name, name, sizeof(thread->name));
	thread->cpu_ns = stays * cpu_ns;
	thread->stay_count = stays;
	g_array_set_size(thread->totals, MIN(stays, 2));
	for (unsigned cpu = 0; cpu < thread->totals->len; cpu++)
		g_array_index(thread->totals, Stay, cpu) =
			(Stay){ .cpu = (int)cpu, .cpu_ns = (stays + 1 - cpu) / 2 * cpu_ns };
	for (unsigned i = 0; i < kept; i++) {
		Stay stay = { (int)i % 2, i * cpu_ns, cpu_ns, (i + 1) * cpu_ns };

		g_array_append_val(thread->stays, stay);
	}
}

static Iteration *iteration_with_reuse(Fixture *fixture)
{
	Iteration *it = fixture_iteration(fixture, "default", 1, 1);

	add_thread(it, 7, "first", 3000, 1, 1);
	add_thread(it, 7, "never ran", 0, 0, 0);
	add_thread(it, 7, "second", 500, 3, 3);
	add_thread(it, 8, "between", 70, 2, 2);
	add_thread(it, 7, "cut off", 40, 4, 2);
	add_thread(it, 7, "too late", 9, 2, 0);
	return it;
}

static Fixture *run_with_reuse(void)
{
	Fixture *fixture = fixture_new("interleaved");

	fixture_begin(fixture, (const char *const[]){ "default", NULL });
	fixture_add(fixture, iteration_with_reuse(fixture), false);
	fixture_finish(fixture);
	return fixture;
}

static void assert_same_stays(const GArray *read, const GArray *written)
{
	g_assert_cmpuint(read->len, ==, written->len);
	for (unsigned i = 0; i < read->len; i++) {
		g_assert_cmpint(g_array_index(read, Stay, i).cpu, ==,
				g_array_index(written, Stay, i).cpu);
		g_assert_cmpuint(g_array_index(read, Stay, i).cpu_ns, ==,
				 g_array_index(written, Stay, i).cpu_ns);
	}
}

static void each_keeps_its_own_rows(void)
{
	g_autoptr(Fixture) fixture = run_with_reuse();
	g_autoptr(Iteration) written = iteration_with_reuse(fixture);
	g_autoptr(RunData) data = stored_run_load(fixture->dir_fd, NULL);
	g_autoptr(Iteration) read = stored_run_load_iteration(fixture->dir_fd, data, 1, NULL);

	g_assert_cmpuint(read->threads->len, ==, written->threads->len);
	for (unsigned i = 0; i < read->threads->len; i++) {
		const Thread *got = read->threads->pdata[i], *wanted = written->threads->pdata[i];

		g_assert_cmpstr(got->name, ==, wanted->name);
		assert_same_stays(got->totals, wanted->totals);
		assert_same_stays(got->stays, wanted->stays);
	}
}

/* The CPU time in the slices of the one track that has @name. */
static json_int_t track_cpu_ns(const json_t *events, const char *name)
{
	json_int_t tid = -1, sum = 0;
	const json_t *event;
	size_t i;

	json_array_foreach(events, i, event)
	{
		const json_t *args = json_object_get(event, "args");

		if (g_strcmp0(json_string_value(json_object_get(args, "name")), name) == 0)
			tid = json_integer_value(json_object_get(event, "tid"));
	}
	json_array_foreach(events, i, event)
	{
		const json_t *args = json_object_get(event, "args");

		if (json_integer_value(json_object_get(event, "tid")) == tid)
			sum += json_integer_value(json_object_get(args, "cpu_ns"));
	}
	return sum;
}

static void each_has_its_own_track_in_the_trace(void)
{
	g_autoptr(Fixture) fixture = run_with_reuse();
	g_autofree char *text = fixture_read(fixture, "trace.json");
	json_t *trace = json_loads(text, 0, NULL);
	const json_t *events = json_object_get(trace, "traceEvents");

	g_assert_cmpint(track_cpu_ns(events, "first"), ==, 3000);
	g_assert_cmpint(track_cpu_ns(events, "second (tid 7)"), ==, 1500);
	g_assert_cmpint(track_cpu_ns(events, "between"), ==, 140);
	g_assert_cmpint(track_cpu_ns(events, "cut off (tid 7)"), ==, 80);
	json_decref(trace);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/reused-tid/each-keeps-its-own-rows", each_keeps_its_own_rows);
	g_test_add_func("/reused-tid/each-has-its-own-track-in-the-trace",
			each_has_its_own_track_in_the_trace);
	return g_test_run();
}
