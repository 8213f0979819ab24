/* The variants, and the parameters in which they differ. */
#include <math.h>

#include "results/model/pairing.h"
#include "results/render/lineup.h"
#include "results/render/report/parts.h"
#include "results/render/report/report.h"

/* As many as a chart can tell apart by their lines. */
#define DETAILED_MAX 18
/* Each is shared by all variants. */
#define COMMAND_CHARS_MAX 100000
#define NAME_CHARS_MAX 120000

/* The name of the variants' sections, which comes first, or a parameter that their names have. */
typedef struct {
	const char *name;
	/* The title and the value of each level. */
	Pairs *levels;
} ScanAxis;

static void dimension_clear(void *data)
{
	g_array_unref(((ScanAxis *)data)->levels);
}

/* Adds the level, and its dimension, if they are new. Sets the level's index in @at, of int. */
static void place(GArray *dimensions, GArray *at, const char *name, const char *title,
		  const char *value)
{
	unsigned d = name ? 1 : 0, level = 0;

	while (name && d < dimensions->len &&
	       !g_str_equal(g_array_index(dimensions, ScanAxis, d).name, name))
		d++;
	if (d == dimensions->len)
		g_array_append_val(dimensions,
				   ((ScanAxis){ g_intern_string(name ? name : COMPARE_BY_VARIANT),
						pairs_new() }));

	Pairs *levels = g_array_index(dimensions, ScanAxis, d).levels;
	while (level < levels->len && !g_str_equal(g_array_index(levels, Pair, level).key, title))
		level++;
	if (level == levels->len)
		pairs_append(levels, title, value);
	while (at->len <= d)
		g_array_append_val(at, (int){ -1 });
	g_array_index(at, int, d) = (int)level;
}

static void put_levels(GString *out, VariantData *variant, GArray *dimensions)
{
	Coordinates coordinates = pairing_locate(variant);
	g_autoptr(GArray) axes = coordinates.axes;
	g_autoptr(GArray) at = g_array_new(FALSE, FALSE, sizeof(int));

	place(dimensions, at, NULL, coordinates.section, "");
	for (unsigned i = 0; i < variant->params->len; i++) {
		const Pair *param = &g_array_index(variant->params, Pair, i);
		const char *title = pairs_get(axes, param->key);

		if (title)
			place(dimensions, at, param->key, title, param->value);
	}
	json_open(out, "at", '[');
	for (unsigned d = 0; d < at->len; d++)
		json_put_number(out, NULL,
				g_array_index(at, int, d) < 0 ? NAN : g_array_index(at, int, d));
	json_close(out, ']');
}

static void put_dimensions(GString *out, const GArray *dimensions)
{
	json_open(out, "dimensions", '[');
	for (unsigned d = 0; d < dimensions->len; d++) {
		const ScanAxis *dimension = &g_array_index(dimensions, ScanAxis, d);
		long chars = MIN(NAME_CHARS_MAX / 2 / dimension->levels->len, 255);

		json_open(out, NULL, '{');
		json_put_text(out, "name", dimension->name);
		json_open(out, "levels", '[');
		for (unsigned i = 0; i < dimension->levels->len; i++) {
			json_open(out, NULL, '[');
			json_put_name(out, NULL, g_array_index(dimension->levels, Pair, i).key,
				      chars);
			json_put_name(out, NULL, g_array_index(dimension->levels, Pair, i).value,
				      chars);
			json_close(out, ']');
		}
		json_close(out, ']');
		json_close(out, '}');
	}
	json_close(out, ']');
}

void report_put_variant(GString *out, const char *key, const VariantData *variant)
{
	unsigned index;

	json_put_number(out, key,
			variant && g_ptr_array_find(variant->run->variants, variant, &index)
				? (double)index
				: NAN);
}

void report_put_variants(GString *out, const RunData *data, const GPtrArray *detailed)
{
	g_autoptr(GPtrArray) metrics = report_put_metrics(out, data);
	g_autoptr(GArray) dimensions = g_array_new(FALSE, FALSE, sizeof(ScanAxis));
	const char *pulse_metric = report_put_pulse_metric(out, data);
	unsigned count = data->variants->len;

	g_array_set_clear_func(dimensions, dimension_clear);
	json_open(out, "variants", '[');
	for (unsigned i = 0; i < count; i++) {
		VariantData *variant = data->variants->pdata[i];

		json_open(out, NULL, '{');
		json_put_name(out, "name", variant_title(variant),
			      MIN(NAME_CHARS_MAX / count, 255));
		json_put_name(out, "command", variant->command,
			      MIN(COMMAND_CHARS_MAX / count, 2000));
		put_levels(out, variant, dimensions);
		report_put_variant(out, "baseline", variant->baseline);
		json_put_number(out, "failures", variant->failures);
		report_put_cells(out, variant, metrics);
		if (variant->pulses->len > 0 &&
		    g_ptr_array_find((GPtrArray *)detailed, variant, NULL))
			report_put_pulses(out, variant, pulse_metric, detailed->len);
		json_close(out, '}');
	}
	json_close(out, ']');
	put_dimensions(out, dimensions);
}

GPtrArray *report_detailed_variants(const RunData *data)
{
	g_autoptr(GPtrArray) best = lineup_new(data, LINEUP_BY_MEAN);
	GPtrArray *detailed = g_ptr_array_new();

	if (best->len > 0) {
		g_ptr_array_remove(best, data->variants->pdata[0]);
		g_ptr_array_insert(best, 0, data->variants->pdata[0]);
	}
	g_ptr_array_set_size(best, (int)MIN(best->len, DETAILED_MAX));
	for (unsigned i = 0; i < data->variants->len; i++)
		if (g_ptr_array_find(best, data->variants->pdata[i], NULL))
			g_ptr_array_add(detailed, data->variants->pdata[i]);
	return detailed;
}
