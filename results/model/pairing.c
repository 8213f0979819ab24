#include "results/model/pairing.h"

#include <errno.h>
#include <string.h>

#include "util/error.h"
#include "util/text.h"

static void coordinates_clear(void *data)
{
	g_array_unref(((Coordinates *)data)->axes);
}

/* From the end, since a section's name may hold commas too. */
Coordinates pairing_locate(VariantData *variant)
{
	g_autofree char *name = g_strconcat(",", variant->name, NULL);
	Pairs *axes = pairs_new();

	for (unsigned i = variant->params->len; i-- > 0;) {
		const char *axis = g_array_index(variant->params, Pair, i).key;
		g_autofree char *mark = g_strconcat(",", axis, "=", NULL);
		char *part = g_strrstr(name, mark);

		if (part) {
			pairs_append(axes, axis, part + strlen(mark));
			*part = '\0';
		}
	}
	return (Coordinates){ variant, g_intern_string(name + (*name == ',')), axes };
}

/* What @place has of @compare_by, as `baseline` would name it. NULL if it lacks that parameter. */
static const char *level_of(const Coordinates *place, const char *compare_by)
{
	if (!compare_by)
		return place->variant->name;
	if (g_str_equal(compare_by, COMPARE_BY_VARIANT))
		return place->section;
	return pairs_get_or(place->axes, compare_by, pairs_get(place->variant->params, compare_by));
}

/* Whether @place differs from @baseline in nothing but @compare_by. */
static bool is_partner(const Coordinates *place, const Coordinates *baseline,
		       const char *compare_by)
{
	if (!compare_by)
		return true;
	/* A parameter that sections fix cannot differ unless the section does. */
	if (pairs_get(place->axes, compare_by) && pairs_get(baseline->axes, compare_by) &&
	    place->section != baseline->section)
		return false;
	for (unsigned i = 0; i < baseline->axes->len; i++) {
		const Pair *axis = &g_array_index(baseline->axes, Pair, i);
		const char *title = pairs_get(place->axes, axis->key);
		bool same = title ? g_str_equal(title, axis->value)
				  : g_strcmp0(pairs_get(place->variant->params, axis->key),
					      pairs_get(baseline->variant->params, axis->key)) == 0;

		if (!same && !g_str_equal(axis->key, compare_by))
			return false;
	}
	return true;
}

static bool check_compare_by(const GArray *places, const char *compare_by, GError **error)
{
	const Coordinates *first = &g_array_index(places, Coordinates, 0);
	g_autoptr(GString) choices = g_string_new(COMPARE_BY_VARIANT);

	for (unsigned i = 0; i < first->variant->params->len; i++)
		g_string_append_printf(choices, ", %s",
				       g_array_index(first->variant->params, Pair, i).key);
	for (unsigned i = 0; i < places->len; i++) {
		const Coordinates *place = &g_array_index(places, Coordinates, i);

		if (!level_of(place, compare_by))
			return fail(error, EINVAL,
				    "compare-by: the variant %s has no parameter \"%.60s\"; choose "
				    "from %.200s",
				    place->variant->name, compare_by, choices->str);
	}
	return true;
}

/* The level that `baseline` means: its own title, or for a parameter that of the value. */
static const char *find_baseline(const GArray *places, const Criteria *criteria, GError **error)
{
	g_autofree const char **levels = g_new0(const char *, places->len + 1);
	const char *wanted = criteria->baseline, *by_value = NULL;
	bool is_section = false;

	for (unsigned i = 0; i < places->len; i++) {
		const Coordinates *place = &g_array_index(places, Coordinates, i);

		levels[i] = level_of(place, criteria->compare_by);
		if (!wanted || g_str_equal(levels[i], wanted))
			return levels[i];
		if (criteria->compare_by && !by_value &&
		    g_strcmp0(pairs_get(place->variant->params, criteria->compare_by), wanted) == 0)
			by_value = levels[i];
		is_section |= g_str_equal(place->section, wanted);
	}
	if (by_value)
		return by_value;

	const char *nearest = text_nearest(wanted, levels);
	if (is_section && !criteria->compare_by)
		fail(error, EINVAL,
		     "baseline: [variant %s] gives several variants; name one in full, or set "
		     "compare-by to variant",
		     wanted);
	else
		fail(error, EINVAL, "baseline: no %s is \"%.60s\"; %s \"%s\"%s",
		     criteria->compare_by ? criteria->compare_by : "variant", wanted,
		     nearest ? "did you mean" : "name one, such as", nearest ? nearest : levels[0],
		     nearest ? "?" : "");
	return NULL;
}

static void pair(const GArray *places, const char *compare_by, const char *base_level)
{
	g_autoptr(GPtrArray) baselines = g_ptr_array_new();

	for (unsigned i = 0; i < places->len; i++)
		if (g_str_equal(level_of(&g_array_index(places, Coordinates, i), compare_by),
				base_level))
			g_ptr_array_add(baselines, &g_array_index(places, Coordinates, i));
	for (unsigned i = 0; i < places->len; i++) {
		const Coordinates *place = &g_array_index(places, Coordinates, i);
		const char *level = level_of(place, compare_by);
		bool is_baseline = g_str_equal(level, base_level);

		for (unsigned j = 0;
		     j < baselines->len && !is_baseline && !place->variant->baseline; j++)
			if (is_partner(place, baselines->pdata[j], compare_by))
				place->variant->baseline =
					((const Coordinates *)baselines->pdata[j])->variant;
		if (!compare_by)
			continue;

		g_autofree char *named = g_strconcat(compare_by, "=", level, NULL);
		place->variant->level = g_intern_string(
			g_str_equal(compare_by, COMPARE_BY_VARIANT) ? level : named);
	}
}

bool pairing_apply(RunData *data, GError **error)
{
	Criteria *criteria = &data->criteria;
	g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(Coordinates));

	if (data->variants->len == 0 || (!criteria->compare_by && !criteria->baseline))
		return true;
	g_array_set_clear_func(places, coordinates_clear);
	for (unsigned i = 0; i < data->variants->len; i++) {
		Coordinates place = pairing_locate(data->variants->pdata[i]);

		place.variant->baseline = NULL;
		place.variant->level = NULL;
		g_array_append_val(places, place);
	}

	const char *base_level = check_compare_by(places, criteria->compare_by, error)
					 ? find_baseline(places, criteria, error)
					 : NULL;
	if (!base_level)
		return false;
	criteria->baseline = g_intern_string(base_level);
	pair(places, criteria->compare_by, base_level);
	return true;
}
