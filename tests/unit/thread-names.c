/* The default patterns, on the runtimes' own names for their threads, cut in each way. */
#include "collectors/jvm/thread-names.h"

#include "results/model/iteration.h"

static ThreadRole role_of(const char *name)
{
	if (g_regex_match_simple(JIT_THREADS, name, 0, 0))
		return ROLE_JIT;
	return g_regex_match_simple(GC_THREADS, name, 0, 0) ? ROLE_GC : ROLE_APP;
}

static void check(const char *name, const char *full, ThreadRole role)
{
	if (role_of(name) != role)
		g_error("\"%s\", of \"%s\", is not %s", name, full, thread_role_name(role));
	g_assert_true(thread_name_is(name, full));
	g_assert_false(thread_name_is(name, "Signal Dispatcher"));
}

static void roles_survive_any_cut(void)
{
	static const struct {
		const char *full;
		ThreadRole role;
	} threads[] = {
		{ "C1 CompilerThread0", ROLE_JIT },
		{ "C2 CompilerThread14", ROLE_JIT },
		{ "JVMCI CompilerThread0", ROLE_JIT },
		{ "JVMCI-native CompilerThread2", ROLE_JIT },
		{ "TruffleCompilerThread-31", ROLE_JIT },
		{ "GC Thread#12", ROLE_GC },
		{ "G1 Refinement Workers#0", ROLE_GC },
		{ "ZWorkerYoung#100", ROLE_GC },
		{ "Shenandoah GC Threads#3", ROLE_GC },
		{ "Shenandoah Control Thread", ROLE_GC },
		{ "Reference Handler", ROLE_APP },
		{ "Monitor Deflation Thread", ROLE_APP },
		{ "ForkJoinPool-1-worker-2", ROLE_APP },
		{ "C2 Connection Keeper", ROLE_APP },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(threads); i++) {
		const char *full = threads[i].full;
		int length = (int)strlen(full);
		g_autofree char *start = g_strndup(full, 15);

		check(start, full, threads[i].role);
		for (int head = 4; head <= 11 && length > 15; head++) {
			for (int tail = 12 - head; tail <= 13 - head; tail++) {
				g_autofree char *cut = g_strdup_printf("%.*s..%s", head, full,
								       full + length - tail);

				check(cut, full, threads[i].role);
			}
		}
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/thread-names/roles-survive-any-cut", roles_survive_any_cut);
	return g_test_run();
}
