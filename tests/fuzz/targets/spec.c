/* A spec gives the same verdict however it is cut, and an accepted one resolves in every iteration.
 */
#include "runner/process/command-line.h"
#include "runner/spec/plan.h"
#include "tests/fuzz/fuzz.h"

/* Eight cores of two threads each. */
static const Origin *origin(void)
{
	static Topology topology;
	static const char *const env[] = { "PATH=/usr/bin", NULL };
	static Origin origin = { .dir = "/", .env = env, .topology = &topology };

	cpu_list_parse(&topology.online, "0-15", NULL);
	cpu_list_parse(&topology.nodes, "0-1", NULL);
	for (unsigned cpu = 0; cpu < 16; cpu++)
		topology.core_of[cpu] = cpu % 8;
	origin.allowed = topology.online;
	return &origin;
}

static void feed_in_pieces(const char *data, size_t size, GError **error)
{
	g_autoptr(Spec) spec = spec_new(origin());

	for (size_t piece; size > 0; data += piece, size -= piece) {
		piece = fuzz_piece(data, size);
		if (!spec_feed(spec, data, piece, error))
			return;
	}
	spec_finish(spec, error);
}

static void check_variant(const Variant *variant, const Spec *spec)
{
	const Settings *settings = variant->settings;
	g_autofree char *described = variant_describe(variant, spec);
	CpuList outside = settings->cpus.list;

	g_assert_nonnull(described);
	g_assert_cmpstr(variant->name, !=, "");
	g_assert_null(strchr(variant->name, '/'));
	cpu_list_subtract(&outside, &origin()->allowed);
	g_assert_cmpuint(cpu_list_count(&outside), ==, 0);
	if (settings->command) {
		g_auto(GStrv) argv = command_line_split(settings->command, settings->shell, NULL);

		g_assert_true(argv && argv[0]);
		g_assert_cmpuint(cpu_list_count(&settings->cpus.list), >, 0);
	}
}

static void check_plan(const Plan *plan)
{
	const GPtrArray *variants = plan_variants(plan);
	g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);

	g_assert_cmpuint(variants->len, >=, 1);
	g_assert_cmpuint(variants->len, <=, 1000);
	g_assert_cmpuint(plan_iterations(plan), >=, 1);
	g_assert_cmpuint(plan_iterations(plan), <=, 1000000);
	g_assert_cmpuint(plan_min_rounds(plan), <=, plan_max_rounds(plan));
	for (unsigned i = 0; i < variants->len; i++) {
		const Variant *variant = variants->pdata[i];

		g_assert_true(g_hash_table_add(names, variant->name));
		check_variant(variant, plan_spec(plan));
	}
}

void fuzz_one(const char *data, size_t size)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GError) error_in_pieces = NULL;
	g_autoptr(Spec) spec = spec_parse(data, size, origin(), &error);

	feed_in_pieces(data, size, &error_in_pieces);
	fuzz_assert_same_error(error, error_in_pieces);
	g_assert_true(spec || g_str_has_prefix(error->message, "line "));
	if (!fuzz_outcome(spec, &error))
		return;
	g_assert_cmpmem(spec_text(spec)->str, spec_text(spec)->len, data, size);

	g_autoptr(Plan) plan = plan_new(spec, &error);
	if (fuzz_outcome(plan, &error))
		check_plan(plan);
}
