#include "results/model/warnings.h"

#include "util/text.h"

#define NAMED_ITERATIONS 6

typedef struct {
	char *sentence;
	unsigned named[NAMED_ITERATIONS];
	unsigned iterations;
	unsigned latest;
} Warning;

struct warnings {
	GPtrArray *in_order;
	GHashTable *by_topic;
	Pairs *notes;
	unsigned version;
};

static void warning_free(void *data)
{
	Warning *warning = data;

	g_free(warning->sentence);
	g_free(warning);
}

Warnings *warnings_new(void)
{
	Warnings *warnings = g_new0(Warnings, 1);

	warnings->in_order = g_ptr_array_new_with_free_func(warning_free);
	warnings->by_topic = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	warnings->notes = pairs_new();
	return warnings;
}

void warnings_free(Warnings *warnings)
{
	if (!warnings)
		return;
	g_hash_table_unref(warnings->by_topic);
	g_ptr_array_unref(warnings->in_order);
	g_array_unref(warnings->notes);
	g_free(warnings);
}

void warnings_add(Warnings *warnings, const char *topic, unsigned iteration, const char *format,
		  ...)
{
	Warning *warning = g_hash_table_lookup(warnings->by_topic, topic);

	if (!warning) {
		va_list args;

		warning = g_new0(Warning, 1);
		va_start(args, format);
		warning->sentence = g_strdup_vprintf(format, args);
		va_end(args);
		g_ptr_array_add(warnings->in_order, warning);
		g_hash_table_insert(warnings->by_topic, g_strdup(topic), warning);
		warnings->version++;
	}
	if (iteration == 0 || iteration == warning->latest)
		return;
	if (warning->iterations < NAMED_ITERATIONS)
		warning->named[warning->iterations] = iteration;
	warning->iterations++;
	warning->latest = iteration;
	warnings->version++;
}

void warnings_note(Warnings *warnings, const char *key, const char *text)
{
	if (!pairs_get(warnings->notes, key))
		pairs_append(warnings->notes, key, text);
}

void warnings_mark_detail(Warnings *warnings, const char *topic)
{
	unsigned index;

	if (!g_ptr_array_find(warnings->in_order, g_hash_table_lookup(warnings->by_topic, topic),
			      &index))
		return;

	g_autofree char *key = g_strdup_printf(DETAIL_WARNING_KEY, index + 1);

	warnings_note(warnings, key, topic);
}

void warnings_add_or_note(Warnings *warnings, bool matters, const char *topic, const char *format,
			  ...)
{
	g_autofree char *key = g_strconcat("note.", topic, NULL);
	va_list args;

	va_start(args, format);
	g_autofree char *sentence = g_strdup_vprintf(format, args);
	va_end(args);
	if (matters)
		warnings_add(warnings, topic, 0, "%s", sentence);
	else
		warnings_note(warnings, key, sentence);
}

const Pairs *warnings_notes(const Warnings *warnings)
{
	return warnings->notes;
}

unsigned warnings_version(const Warnings *warnings)
{
	return warnings->version;
}

void warnings_render(const Warnings *warnings, GString *out)
{
	for (unsigned i = 0; i < warnings->in_order->len; i++) {
		const Warning *warning = warnings->in_order->pdata[i];
		unsigned named = MIN(warning->iterations, NAMED_ITERATIONS);

		if (named > 0)
			g_string_append_printf(out, "iteration %u: ", warning->named[0]);
		text_append_sentence(out, warning->sentence);
		for (unsigned j = 1; j < named; j++)
			g_string_append_printf(out, j == 1 ? " (also in %u" : ", %u",
					       warning->named[j]);
		if (warning->iterations > named)
			g_string_append_printf(out, " and %u more", warning->iterations - named);
		g_string_append(out, named > 1 ? ")\n" : "\n");
	}
}
