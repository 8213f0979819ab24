#include "fs/jobs/queue.h"

/* Items are the letters of a text, so that what starts can be read as a word. */
static char letters[] = "abcdefgh";

static void add(Queue *queue, char letter, const char *cpus)
{
	CpuList claim;

	g_assert_true(cpu_list_parse(&claim, cpus, NULL));
	queue_add(queue, &letters[letter - 'a'], &claim);
}

static void end(Queue *queue, char letter)
{
	queue_remove(queue, &letters[letter - 'a']);
}

static void assert_starts(Queue *queue, const char *expected, const char *busy_cpus)
{
	g_autoptr(GString) started = g_string_new(NULL);

	for (const char *letter; (letter = queue_start_next(queue));)
		g_string_append_c(started, *letter);
	g_assert_cmpstr(started->str, ==, expected);

	CpuList busy = queue_busy_cpus(queue);
	g_autofree char *text = cpu_list_format(&busy);
	g_assert_cmpstr(text, ==, busy_cpus);
}

/* 64 cores, where CPU N and CPU N + 64 are siblings. */
static void separate_cores_run_side_by_side(void)
{
	g_autoptr(Queue) queue = queue_new();

	add(queue, 'a', "1-31,65-95");
	add(queue, 'b', "32-62,96-126");
	add(queue, 'c', "31,95");
	add(queue, 'd', "63,127");
	assert_starts(queue, "abd", "1-63,65-127");
	end(queue, 'b');
	assert_starts(queue, "", "1-31,63,65-95,127");
	end(queue, 'a');
	assert_starts(queue, "c", "31,63,95,127");
}

static void narrow_runs_do_not_starve_a_wide_one(void)
{
	g_autoptr(Queue) queue = queue_new();

	add(queue, 'a', "1,65");
	add(queue, 'b', "1-63,65-127");
	add(queue, 'c', "40,104");
	add(queue, 'd', "0,64");
	assert_starts(queue, "ad", "0-1,64-65");
	end(queue, 'a');
	assert_starts(queue, "b", "0-127");
	end(queue, 'b');
	assert_starts(queue, "c", "0,40,64,104");
}

static void cancelling_a_waiting_run_frees_those_behind_it(void)
{
	g_autoptr(Queue) queue = queue_new();

	add(queue, 'a', "127");
	add(queue, 'b', "0-127");
	add(queue, 'c', "2");
	add(queue, 'd', "2");
	assert_starts(queue, "a", "127");
	end(queue, 'b');
	end(queue, 'h');
	assert_starts(queue, "c", "2,127");
}

static void observers_never_wait(void)
{
	g_autoptr(Queue) queue = queue_new();

	add(queue, 'a', "0-127");
	add(queue, 'b', "0-127");
	add(queue, 'c', "");
	assert_starts(queue, "ac", "0-127");
	end(queue, 'a');
	assert_starts(queue, "b", "0-127");
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/queue/side-by-side", separate_cores_run_side_by_side);
	g_test_add_func("/queue/no-starving", narrow_runs_do_not_starve_a_wide_one);
	g_test_add_func("/queue/cancel", cancelling_a_waiting_run_frees_those_behind_it);
	g_test_add_func("/queue/observers", observers_never_wait);
	return g_test_run();
}
