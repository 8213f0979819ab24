#include "runner/spec/plan.h"

#include <string.h>

#include "runner/spec/pitfalls.h"
#include "runner/spec/placement.h"
#include "runner/spec/rules.h"
#include "runner/spec/suite.h"
#include "util/error.h"

#define PLAN_BYTES_MAX (64 << 20)

struct plan {
	const Spec *spec;
	GPtrArray *variants;
	GPtrArray *cautions;
	RevisionFinder *revisions;
	CpuList cpus, claimed;
	Order order;
	/* Only what suite_arrange() fills in. */
	Criteria suite;

	/* The iterations that are not measured, over all variants. */
	uint64_t extra_iterations;
};

/* Stand-ins that any key which may hold them accepts. */
static const Moment any_moment = { .port = 1, .files = "/files" };
static const Moment any_snapshot = { .port = 1, .files = "/files", .snapshot = true };

/* The repository is that of the variant's `dir`, so this resolves its settings a first time. */
static bool find_revision(Plan *plan, Variant *variant, GError **error)
{
	const Axis *axis = params_find(spec_params(plan->spec), REVISION_KEY);

	if (!axis || !axis->of_revisions)
		return true;

	g_autoptr(Settings) settings =
		variant_resolve(variant, plan->spec, &any_moment, &(ResolveTotals){ 0 }, error);

	if (!settings)
		return false;
	variant->revision = revision_find(plan->revisions, variant_parameter(variant, REVISION_KEY),
					  settings, error);
	if (!variant->revision)
		g_prefix_error(error, "revision: ");
	return variant->revision;
}

static bool resolve(Plan *plan, Variant *variant, ResolveTotals *usage, GError **error)
{
	if (!find_revision(plan, variant, error))
		return false;
	usage->port = usage->files = false;
	variant->settings = variant_resolve(variant, plan->spec, &any_moment, usage, error);
	if (!variant->settings || !rules_check(plan->spec, variant->settings, error))
		return false;
	if (variant->settings->snapshot) {
		g_autoptr(Settings) other =
			variant_resolve(variant, plan->spec, &any_snapshot, usage, error);

		if (!other)
			return false;
	}
	variant->uses_port = usage->port;
	variant->uses_files = usage->files;
	return usage->bytes <= PLAN_BYTES_MAX ||
	       fail(error, EFBIG,
		    "all variants together are past the limit of 64 MiB; split the run");
}

/* A variant that `skip` drops need not be valid: that may be why it is dropped. */
static bool drop_skipped(Plan *plan, GError **error)
{
	const Entry *entry = section_entry(spec_section(plan->spec, SECTION_RUN), "skip");
	g_autoptr(Settings) settings = settings_new();

	if (!entry)
		return true;
	if (!key_assign(&(Value){ entry->key, "", entry->text, NULL }, settings, error)) {
		g_prefix_error(error, "line %u: ", entry->line);
		return false;
	}

	unsigned before = plan->variants->len;
	for (unsigned i = before; i-- > 0;)
		if (g_regex_match(settings->skip, ((Variant *)plan->variants->pdata[i])->name, 0,
				  NULL))
			g_ptr_array_remove_index(plan->variants, i);
	if (plan->variants->len == before)
		g_ptr_array_add(plan->cautions, g_strdup("\"skip\" matches no variant's name"));
	return plan->variants->len ||
	       fail(error, EINVAL, "line %u: \"skip\" drops every variant; narrow it", entry->line);
}

static bool arrange_suite(Plan *plan, GError **error)
{
	g_autoptr(Settings) settings = variant_resolve(plan->variants->pdata[0], plan->spec,
						       &any_moment, &(ResolveTotals){ 0 }, NULL);

	/* Without settings, resolve_all() has the fault to report. */
	return !settings ||
	       suite_arrange(plan->variants, settings, &plan->suite, plan->cautions, error);
}

static void note_unused(Plan *plan, GHashTable *used)
{
	const Params *params = spec_params(plan->spec);

	for (unsigned i = 0; i < params->len; i++) {
		const Axis *axis = params->pdata[i];
		const char *name = axis->name;

		if (!axis->of_revisions && !g_hash_table_contains(used, name))
			g_ptr_array_add(
				plan->cautions,
				g_strdup_printf("the parameter %s changes nothing, as no value "
						"holds {%s}",
						name, name));
	}
}

static bool resolve_all(Plan *plan, GError **error)
{
	g_autoptr(GHashTable) used = g_hash_table_new(g_str_hash, g_str_equal);
	ResolveTotals usage = { .params = used };

	for (unsigned i = 0; i < plan->variants->len; i++) {
		Variant *variant = plan->variants->pdata[i];

		variant->index = i;
		if (!resolve(plan, variant, &usage, error)) {
			if (error && plan->variants->len > 1) {
				g_autoptr(GError) cause = g_steal_pointer(error);

				fail(error, cause->code, "%s (variant %s)", cause->message,
				     variant->name);
			}
			return false;
		}

		const Settings *settings = variant->settings;
		cpu_list_unite(&plan->cpus, &settings->cpus.list);
		placement_claim(settings, spec_origin(plan->spec), &plan->claimed);
		if (!settings_only_observe(settings))
			plan->extra_iterations += settings->warmup + (settings->cold != NULL) +
						  settings->profile.enabled + settings->snapshot;
	}
	note_unused(plan, used);
	return true;
}

static bool same_services(const Settings *a, const Settings *b)
{
	if (a->services->len != b->services->len)
		return false;
	for (unsigned i = 0; i < a->services->len; i++) {
		const ServiceSettings *ours = a->services->pdata[i],
				      *theirs = b->services->pdata[i];

		if (strcmp(ours->command, theirs->command) != 0)
			return false;
	}
	return true;
}

static Order choose_order(const Plan *plan)
{
	const Settings *baseline = plan_settings(plan);

	if (baseline->order != ORDER_AUTO)
		return baseline->order;
	for (unsigned i = 0; i < plan->variants->len; i++) {
		const Settings *settings = ((Variant *)plan->variants->pdata[i])->settings;

		if (settings->setup || settings->cold || !same_services(settings, baseline))
			return ORDER_GROUPED;
	}
	return ORDER_INTERLEAVED;
}

/* A variant runs at the same time as its baseline, and as all the others that have it. */
static bool check_duets(const Plan *plan, GError **error)
{
	const GPtrArray *variants = plan->variants;
	g_autofree unsigned *sizes = g_new0(unsigned, variants->len);

	if (variants->len < 2)
		return fail(error, EINVAL,
			    "order = duet needs two variants; add one, or drop that");
	for (unsigned i = 0; i < variants->len; i++) {
		const Variant *variant = variants->pdata[i],
			      *baseline = variants->pdata[variant->baseline];

		if (++sizes[variant->baseline] > DUET_MAX)
			return fail(error, EFBIG,
				    "order = duet is past its limit of %d variants with one "
				    "baseline; set \"compare-by\", or split the run",
				    DUET_MAX);
		if (memcmp(&variant->settings->cpus.list, &baseline->settings->cpus.list,
			   sizeof(CpuList)) != 0)
			return fail(error, EINVAL,
				    "order = duet needs %s and %s on the same CPUs; give them the "
				    "same \"cpus\", or use interleaved",
				    baseline->name, variant->name);
	}
	return true;
}

Plan *plan_new(const Spec *spec, GError **error)
{
	g_autoptr(Plan) plan = g_new0(Plan, 1);

	plan->spec = spec;
	criteria_init(&plan->suite);
	plan->cautions = g_ptr_array_new_with_free_func(g_free);
	plan->revisions = revision_finder_new(spec_origin(spec));
	plan->variants = variants_list(spec, error);
	if (!plan->variants || !drop_skipped(plan, error) || !arrange_suite(plan, error) ||
	    !resolve_all(plan, error))
		return NULL;
	if (plan_iterations(plan) > ITERATIONS_MAX) {
		fail(error, EFBIG,
		     "over all variants, this is past the limit of 1,000,000 iterations; lower "
		     "\"iterations\" or \"warmup\"");
		return NULL;
	}
	plan->order = choose_order(plan);
	if (plan->order == ORDER_DUET && !check_duets(plan, error))
		return NULL;
	if (!pitfalls_check(spec, plan->variants, plan->order != ORDER_GROUPED, plan->cautions,
			    error))
		return NULL;

	return g_steal_pointer(&plan);
}

void plan_free(Plan *plan)
{
	if (!plan)
		return;
	g_clear_pointer(&plan->variants, g_ptr_array_unref);
	g_ptr_array_unref(plan->cautions);
	criteria_clear(&plan->suite);
	revision_finder_free(plan->revisions);
	g_free(plan);
}

const CpuList *plan_cpus(const Plan *plan)
{
	return &plan->cpus;
}

const CpuList *plan_claimed_cpus(const Plan *plan)
{
	return &plan->claimed;
}

uint64_t plan_iterations(const Plan *plan)
{
	return plan->extra_iterations + (uint64_t)plan_min_rounds(plan) * plan->variants->len;
}

const Spec *plan_spec(const Plan *plan)
{
	return plan->spec;
}

const GPtrArray *plan_variants(const Plan *plan)
{
	return plan->variants;
}

const Settings *plan_settings(const Plan *plan)
{
	return ((Variant *)plan->variants->pdata[0])->settings;
}

const GPtrArray *plan_cautions(const Plan *plan)
{
	return plan->cautions;
}

const char *const *plan_commits(const Plan *plan)
{
	return revision_finder_commits(plan->revisions);
}

void plan_fill_criteria(const Plan *plan, Criteria *criteria)
{
	const Settings *settings = plan_settings(plan);
	const GArray *limits = plan->suite.limits;

	criteria->primary = g_intern_string(settings->primary);
	criteria->precision = settings->precision;
	criteria->interleaved = plan->order != ORDER_GROUPED;
	criteria->duet = plan->order == ORDER_DUET;
	criteria->higher_is_better = g_strdupv(settings->higher_is_better);
	criteria->compare_by = plan->suite.compare_by;
	criteria->baseline = plan->suite.baseline;
	criteria->shard = plan->suite.shard;
	g_array_append_vals(criteria->limits, limits->data, limits->len);
	criteria->sequential = limits->len > 0 && plan_max_rounds(plan) > plan_min_rounds(plan) &&
			       (plan->order != ORDER_GROUPED || plan->variants->len == 1);
}

Order plan_order(const Plan *plan)
{
	return plan->order;
}

unsigned plan_min_rounds(const Plan *plan)
{
	const Settings *settings = plan_settings(plan);

	if (settings_only_observe(settings))
		return 1;
	if (settings->iterations != SETTING_AUTO)
		return settings->iterations;
	if (settings->min_iterations)
		return settings->min_iterations;

	unsigned usual = settings->server ? 3 : 5;
	return settings->max_iterations ? MIN(settings->max_iterations, usual) : usual;
}

unsigned plan_max_rounds(const Plan *plan)
{
	const Settings *settings = plan_settings(plan);

	if (settings_only_observe(settings) || settings->iterations != SETTING_AUTO)
		return plan_min_rounds(plan);

	unsigned most = (ITERATIONS_MAX - plan->extra_iterations) / plan->variants->len;
	return settings->max_iterations ? MIN(settings->max_iterations, most) : most;
}
