#include "results/model/shards.h"

#include <errno.h>
#include <string.h>

#include "results/model/pairing.h"
#include "util/error.h"

/* All that the shards of one suite must have in common, as text. */
static char *describe_suite(const RunData *data)
{
	g_autoptr(GArray) shared = pairs_new();
	GString *text = g_string_new(NULL);
	Criteria criteria = data->criteria;

	criteria.shard.number = 0;
	criteria_write(&criteria, shared);
	pairs_set(shared, "commit", pairs_get_or(data->info, "commit", ""));
	pairs_render(shared, text);
	return g_string_free(text, FALSE);
}

static bool is_same_suite(const RunData *a, const RunData *b)
{
	if (a->criteria.shard.count != b->criteria.shard.count)
		return false;

	g_autofree char *ours = describe_suite(a);
	g_autofree char *theirs = describe_suite(b);
	return g_str_equal(ours, theirs);
}

/* Times of day in `info` sort as text. */
static void widen_time(Pairs *info, const Pairs *other, const char *key, bool later)
{
	const char *time = pairs_get(other, key);

	if (time && (strcmp(time, pairs_get_or(info, key, time)) > 0) == later)
		pairs_set(info, key, time);
}

static void add_shard(RunData *whole, const RunData *shard)
{
	g_auto(GStrv) warnings = g_strsplit(shard->warnings->str, "\n", -1);
	const char *model = pairs_get_or(shard->host, "cpu_model", "NA");
	unsigned number = shard->criteria.shard.number;

	run_data_append(whole, shard);
	widen_time(whole->info, shard->info, "started", false);
	widen_time(whole->info, shard->info, "ended", true);
	if (whole->state == STATE_DONE && shard->state != STATE_DONE) {
		whole->state = shard->state;
		g_string_printf(whole->error, "shard %u: %s", number,
				shard->error->len ? shard->error->str : state_name(shard->state));
	}
	for (char **line = warnings; *line; line++)
		if (**line)
			g_string_append_printf(whole->warnings, "shard %u: %s\n", number, *line);
	if (!g_str_equal(model, pairs_get_or(whole->host, "cpu_model", "NA")))
		g_string_append_printf(whole->warnings,
				       "shard %u ran on another kind of CPU, %s, so only its "
				       "ratios go with those of the others\n",
				       number, model);
}

/* @shards has all of them, in order. */
static RunData *join(RunData *const *shards, unsigned count)
{
	RunData *whole = run_data_new();

	for (unsigned i = 0; i < shards[0]->info->len; i++) {
		const Pair *pair = &g_array_index(shards[0]->info, Pair, i);

		if (!g_str_equal(pair->key, "shard") && !g_str_has_prefix(pair->key, "program"))
			pairs_append(whole->info, pair->key, pair->value);
	}
	criteria_read(&whole->criteria, whole->info);
	g_array_unref(whole->host);
	whole->host = g_array_ref(shards[0]->host);
	whole->label = g_strdup(shards[0]->label);
	whole->state = STATE_DONE;
	for (unsigned i = 0; i < count; i++)
		add_shard(whole, shards[i]);
	pairing_apply(whole, NULL);
	return whole;
}

/* Joins the run at @index with the first of each other shard of its suite that follows it. */
static bool join_from(GPtrArray *runs, unsigned index, GError **error)
{
	RunData *first = runs->pdata[index];
	unsigned count = first->criteria.shard.count, found = 0;
	g_autofree RunData **shards = g_new0(RunData *, count);

	for (unsigned i = index; i < runs->len && found < count; i++) {
		RunData *run = runs->pdata[i];

		if (is_same_suite(first, run) && !shards[run->criteria.shard.number - 1]) {
			shards[run->criteria.shard.number - 1] = run;
			found++;
		}
	}
	if (found == 1 && count > 1)
		return true;
	for (unsigned i = 0; i < count; i++)
		if (!shards[i])
			return fail(error, EINVAL,
				    "shard %u/%u of the suite of %s is missing; give the runs of "
				    "all its shards, from the same spec",
				    i + 1, count, first->label);
	g_ptr_array_insert(runs, (int)index, join(shards, count));
	for (unsigned i = 0; i < count; i++)
		g_ptr_array_remove(runs, shards[i]);
	return true;
}

bool shards_join(GPtrArray *runs, GError **error)
{
	for (unsigned i = 0; i < runs->len; i++)
		if (((const RunData *)runs->pdata[i])->criteria.shard.count &&
		    !join_from(runs, i, error))
			return false;
	return true;
}
