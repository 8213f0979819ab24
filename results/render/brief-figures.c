#include "results/render/brief-figures.h"

#include <math.h>
#include <string.h>

#include "results/model/metric.h"
#include "results/render/verdict.h"

/* A paragraph has the primary metric, and as many of the others as fit. */
#define PARAGRAPH_LINES_MAX 12
#define PARAGRAPH_METRICS_MAX 6
#define ROWS_MAX 40
#define INDENT 3
#define VALUE_WIDTH 10
#define MARGIN_WIDTH 7
#define CHANGE_WIDTH 14
#define LABEL_WIDTH_MAX 24

static const struct {
	const char *metric, *word;
} words[] = {
	{ METRIC_WALL, "time" },
	{ METRIC_CPU, "CPU" },
	{ METRIC_RSS_PEAK, "memory" },
	{ METRIC_THROUGHPUT, "throughput" },
	{ METRIC_STARTUP, "start-up" },
	{ "latency_p99_seconds", "p99 latency" },
	{ "max_rate_rps", "highest rate" },
	{ "cpu_seconds_per_request", "CPU a request" },
	{ METRIC_OWN, "own time" },
	{ METRIC_GEOMEAN, "geometric mean" },
};

/* In order of interest. The wall time of a duet includes the others' turns on the CPU. */
static const char *const of_command[] = { METRIC_WALL, METRIC_CPU, METRIC_RSS_PEAK, NULL };
static const char *const of_duet[] = { METRIC_CPU, METRIC_OWN, METRIC_RSS_PEAK, NULL };
static const char *const of_server[] = { METRIC_THROUGHPUT,	    "latency_p99_seconds",
					 METRIC_RSS_PEAK,	    METRIC_STARTUP,
					 "cpu_seconds_per_request", NULL };

typedef struct {
	Screen *screen;
	const RunData *data;
	const BriefStyle *style;
	/* The borrowed names of the metrics to show, the primary first. */
	GPtrArray *metrics;
	/* Where the labels end. */
	int label_end;
} Figures;

const char *brief_metric_word(const char *metric)
{
	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		if (strcmp(words[i].metric, metric) == 0)
			return words[i].word;
	return metric;
}

char *brief_name_in_sentence(const RunData *data, unsigned index)
{
	return data->variants->len > 1 ? g_strdup_printf("#%u", index + 1)
				       : g_strdup("the command");
}

static const char *info_of_variant(const RunData *data, const char *key, unsigned index)
{
	g_autofree char *numbered = g_strdup_printf("%s.%u", key, index + 1);

	return pairs_get(data->info, index ? numbered : key);
}

const char *brief_found_program(const RunData *data, unsigned index)
{
	const VariantData *variant = data->variants->pdata[index];
	const char *in_shell = info_of_variant(data, "program_in_shell", index);
	const char *program = in_shell ? in_shell : info_of_variant(data, "program", index);
	const char *name = program ? strrchr(program, '/') : NULL;

	g_auto(GStrv) command_words = g_strsplit_set(variant->command, " \t\n;&|()'\"", -1);

	return name && g_strv_contains((const char *const *)command_words, name + 1) ? program
										     : NULL;
}

static bool is_measured(const RunData *data, const char *metric)
{
	for (unsigned i = 0; i < data->variants->len; i++)
		if (sample_set_find(&((VariantData *)data->variants->pdata[i])->samples, metric))
			return true;
	return false;
}

static void add_metric(GPtrArray *metrics, const RunData *data, const char *metric, unsigned max)
{
	if (metrics->len < max && is_measured(data, metric) &&
	    !g_ptr_array_find_with_equal_func(metrics, metric, g_str_equal, NULL))
		g_ptr_array_add(metrics, (char *)g_intern_string(metric));
}

/* An event that is counted in user mode alone has a suffix. */
static bool has_event(const GPtrArray *metrics, const char *event)
{
	for (unsigned i = 0; i < metrics->len; i++)
		if (g_str_has_prefix(metrics->pdata[i], event))
			return true;
	return false;
}

/*
 * Those of [metrics] and `events`. A run that has the default events shows none of them, unless it
 * watches no process, and so has nothing else.
 */
static void add_chosen_metrics(GPtrArray *metrics, const RunData *data, unsigned max)
{
	static const char *const unasked[] = { "task-clock",  "context-switches", "cpu-migrations",
					       "page-faults", "cycles",		  "instructions",
					       NULL };
	g_autoptr(GPtrArray) all =
		metric_list(run_data_primary(data), data->variants->pdata[0], NULL);
	bool skips_unasked = is_measured(data, METRIC_CPU) && has_event(all, "task-clock") &&
			     has_event(all, "page-faults");

	for (unsigned i = 0; i < all->len; i++) {
		g_autofree char *event = g_strndup(all->pdata[i], strcspn(all->pdata[i], ":"));

		if (!metric_find(all->pdata[i]) &&
		    !(skips_unasked && g_strv_contains(unasked, event)))
			add_metric(metrics, data, all->pdata[i], max);
	}
}

/* At most @max: the primary one, those with a limit, the usual ones, and then the user's own. */
static GPtrArray *choose_metrics(const RunData *data, unsigned max)
{
	const char *const *usual = is_measured(data, METRIC_STARTUP) ? of_server
				   : data->criteria.duet	     ? of_duet
								     : of_command;
	const GArray *limits = data->criteria.limits;
	GPtrArray *metrics = g_ptr_array_new();

	g_ptr_array_add(metrics, (char *)run_data_primary(data));
	for (unsigned i = 0; limits && i < limits->len && metrics->len < max - 1; i++)
		if (!g_strv_contains(usual, g_array_index(limits, Limit, i).metric) &&
		    strcmp(g_array_index(limits, Limit, i).metric, METRIC_WALL) != 0)
			add_metric(metrics, data, g_array_index(limits, Limit, i).metric, max);
	for (; *usual; usual++)
		add_metric(metrics, data, *usual, max);
	if (data->variants->len)
		add_chosen_metrics(metrics, data, max);
	return metrics;
}

/* In a duet a ratio may come from the rounds that took turns, and then so do the figures. */
static bool shows_turns(const VariantData *variant, const char *metric)
{
	const GPtrArray *variants = variant->run->variants;

	for (unsigned i = 0; variant->alone && i < variants->len; i++) {
		const VariantData *other = variants->pdata[i];

		if (!other->baseline || (other != variant && other->baseline != variant))
			continue;

		RatioSource source = comparison_in_run(variant->run, other, metric).source;
		if (source == SOURCE_TURNS_DISAGREE || source == SOURCE_TURNS_LARGE)
			return true;
	}
	return false;
}

/* A turn has no own time. Its wall time stands in, and includes any wait for other programs. */
static const char *shown_metric(const VariantData *variant, const char *metric)
{
	return g_str_equal(metric, METRIC_OWN) && shows_turns(variant, metric) ? METRIC_WALL
									       : metric;
}

static Statistics shown_statistics(const VariantData *variant, const char *metric)
{
	return lineup_statistics(shows_turns(variant, metric) ? variant->alone : variant,
				 shown_metric(variant, metric));
}

static Label format_value(const Figures *figures, const char *metric, double value)
{
	double unit = figures->style->time_unit;

	if (!unit || metric_unit(metric) != UNIT_SECONDS || isnan(value))
		return metric_format(metric, value);

	Label label = format_fixed(value / unit, unit == 1 ? 3 : 1);
	g_strlcat(label.text, unit == 1 ? " s" : unit == 1e-3 ? " ms" : " us", sizeof(label.text));
	return label;
}

/* The mean, which ends at @column, and then its margin. */
static void put_mean(const Figures *figures, const char *metric, const Statistics *stats, Tone tone,
		     int column)
{
	double margin = statistics_margin(stats);
	g_autofree char *text = g_strconcat("±", format_percent(margin).text, NULL);

	screen_put_right(figures->screen, tone, format_value(figures, metric, stats->mean).text,
			 column);
	screen_move_to(figures->screen, column + 1);
	if (margin > 0)
		screen_put(figures->screen, TONE_FAINT, text);
}

bool brief_differs(const Comparison *comparison)
{
	return comparison->verdict == VERDICT_HIGHER || comparison->verdict == VERDICT_LOWER;
}

static void put_change(const Figures *figures, const VariantData *variant, const char *metric)
{
	if (!variant->baseline)
		return;

	Comparison comparison = comparison_in_run(figures->data, variant, metric);
	g_autofree char *change = verdict_change(&comparison, false);

	if (comparison.verdict != VERDICT_NA)
		screen_put(figures->screen,
			   !brief_differs(&comparison)	      ? TONE_FAINT
			   : comparison_is_worse(&comparison) ? TONE_BAD
							      : TONE_GOOD,
			   change);
}

/* What the mean is made of, or else the least and the greatest value. */
static char *describe_detail(const Figures *figures, const VariantData *variant, const char *metric,
			     const Statistics *stats)
{
	double user = lineup_statistics(variant, METRIC_USER).mean;
	double system = lineup_statistics(variant, METRIC_SYSTEM).mean;

	if (strcmp(metric, METRIC_CPU) == 0 && user + system > 0)
		return g_strdup_printf("%.0f%% user, %.0f%% system", 100 * user / (user + system),
				       100 * system / (user + system));

	Label min = format_value(figures, metric, stats->min);
	Label max = format_value(figures, metric, stats->max);
	return strcmp(min.text, max.text) ? g_strconcat(min.text, " to ", max.text, NULL)
					  : g_strdup("");
}

static void put_metric_line(const Figures *figures, const VariantData *variant, const char *metric)
{
	Screen *screen = figures->screen;
	Statistics stats = shown_statistics(variant, metric);
	g_autofree char *detail = describe_detail(figures, variant, metric, &stats);
	int mean_end = figures->label_end + 1 + VALUE_WIDTH;
	int detail_start = mean_end + 1 + MARGIN_WIDTH + 1;
	int change_start = MIN(screen->columns - CHANGE_WIDTH, detail_start + 25);

	screen_move_to(screen, INDENT);
	screen_put_cut(screen, TONE_PLAIN, brief_metric_word(shown_metric(variant, metric)),
		       figures->label_end - INDENT);
	put_mean(figures, metric, &stats,
		 metric == figures->metrics->pdata[0] ? TONE_STRONG : TONE_PLAIN, mean_end);
	if (detail_start + screen_width(detail) < change_start) {
		screen_move_to(screen, detail_start);
		screen_put(screen, TONE_FAINT, detail);
	}
	screen_move_to(screen, change_start);
	put_change(figures, variant, metric);
	screen_end_line(screen);
}

/* Its number and caption, its command if that is something else, and the program that was found. */
static void put_heading(const Figures *figures, unsigned index)
{
	Screen *screen = figures->screen;
	const VariantData *variant = figures->data->variants->pdata[index];
	const char *caption = lineup_caption(variant);
	const char *program = brief_found_program(figures->data, index);
	int program_width = program ? MIN(screen_width(program), screen->columns / 2) : -2;
	g_autofree char *number = g_strdup_printf("#%u ", index + 1);

	if (figures->data->variants->len > 1)
		screen_put(screen, TONE_FAINT, number);
	screen_put_cut(screen, TONE_STRONG, caption, screen_room(screen) - program_width - 2);

	int room = screen_room(screen) - program_width - 4;
	if (!g_str_has_prefix(caption, variant->command) && room >= 12) {
		screen_put(screen, TONE_PLAIN, ": ");
		screen_put_cut(screen, TONE_PLAIN, variant->command, room);
	}
	if (program) {
		screen_move_to(screen, screen->column + 2);
		screen_put_cut(screen, TONE_FAINT, program, program_width);
	}
	screen_end_line(screen);
}

static void put_paragraphs(Figures *figures)
{
	const GPtrArray *variants = figures->data->variants;

	for (unsigned i = 0; i < figures->metrics->len; i++) {
		int width = screen_width(brief_metric_word(figures->metrics->pdata[i]));

		figures->label_end = MAX(figures->label_end, INDENT + MIN(width, LABEL_WIDTH_MAX));
	}
	for (unsigned i = 0; i < variants->len; i++) {
		const VariantData *variant = variants->pdata[i];

		put_heading(figures, i);
		for (unsigned j = 0; variant->measured->len && j < figures->metrics->len; j++)
			put_metric_line(figures, variant, figures->metrics->pdata[j]);
	}
}

/* Where the mean of the @column-th metric ends. The primary one is followed by its change. */
static int row_column_end(const Figures *figures, unsigned column)
{
	int first = figures->label_end + 1 + VALUE_WIDTH;

	return column ? first + 1 + MARGIN_WIDTH + CHANGE_WIDTH + (int)column * VALUE_WIDTH : first;
}

static void put_row(const Figures *figures, const VariantData *variant)
{
	Screen *screen = figures->screen;
	const char *primary = figures->metrics->pdata[0];
	Statistics stats = shown_statistics(variant, primary);
	unsigned index;

	g_ptr_array_find(figures->data->variants, variant, &index);

	g_autofree char *number = g_strdup_printf("#%u", index + 1);
	screen_put(screen, TONE_FAINT, number);
	screen_move_to(screen, figures->data->variants->len < 10 ? INDENT : INDENT + 1);
	screen_put_cut(screen, TONE_PLAIN, lineup_caption(variant),
		       figures->label_end - screen->column);
	put_mean(figures, primary, &stats, TONE_STRONG, row_column_end(figures, 0));
	screen_move_to(screen, row_column_end(figures, 0) + 1 + MARGIN_WIDTH);
	put_change(figures, variant, primary);
	for (unsigned i = 1; i < figures->metrics->len; i++) {
		const char *metric = figures->metrics->pdata[i];

		screen_put_right(
			screen, TONE_PLAIN,
			format_value(figures, metric, shown_statistics(variant, metric).mean).text,
			row_column_end(figures, i));
	}
	screen_end_line(screen);
}

static void put_more(Screen *screen, unsigned count)
{
	g_autofree char *more = g_strdup_printf("and %u more in results/", count);

	if (count)
		screen_put_wrapped(screen, TONE_FAINT, more, 0, 1);
}

static void put_rows(Figures *figures)
{
	Screen *screen = figures->screen;
	g_autoptr(GPtrArray) lineup = lineup_new(figures->data, figures->style->order);
	unsigned shown = MIN(lineup->len, ROWS_MAX);
	int widest = 0;

	for (unsigned i = 0; i < shown; i++)
		widest = MAX(widest, INDENT + 1 + screen_width(lineup_caption(lineup->pdata[i])));
	figures->label_end =
		MIN(widest, screen->columns - (1 + VALUE_WIDTH + 1 + MARGIN_WIDTH + CHANGE_WIDTH));
	/* Telling the variants apart matters more than their other metrics. */
	while (figures->metrics->len > 1 &&
	       row_column_end(figures, figures->metrics->len - 1) > screen->columns)
		g_ptr_array_set_size(figures->metrics, (int)figures->metrics->len - 1);

	for (unsigned i = 0; i < figures->metrics->len; i++) {
		const char *word = brief_metric_word(figures->metrics->pdata[i]);
		int width =
			MIN(screen_width(word), i ? VALUE_WIDTH + 1 : row_column_end(figures, 0));

		screen_move_to(screen, row_column_end(figures, i) - width);
		screen_put_cut(screen, TONE_FAINT, word, MIN(width, screen_room(screen)));
	}
	screen_end_line(screen);
	for (unsigned i = 0; i < shown; i++)
		put_row(figures, lineup->pdata[i]);
	put_more(screen, lineup->len - shown);
}

static bool differs_anywhere(const RunData *data, const char *metric)
{
	g_autoptr(GArray) comparisons = comparison_list_for(data, NULL, metric);

	for (unsigned i = 0; i < comparisons->len; i++)
		if (brief_differs(&g_array_index(comparisons, Comparison, i)))
			return true;
	return false;
}

/* Of a harness's @benchmarks: the first, and of the others those that differ before the rest. */
static GPtrArray *choose_benchmarks(const RunData *data, char **benchmarks, unsigned max)
{
	GPtrArray *chosen = g_ptr_array_new();
	bool all_fit = g_strv_length(benchmarks) <= max;

	add_metric(chosen, data, benchmarks[0], max);
	for (char **name = benchmarks; !all_fit && *name && chosen->len < max - 1; name++)
		if (differs_anywhere(data, *name))
			add_metric(chosen, data, *name, max);
	for (char **name = benchmarks; *name; name++)
		add_metric(chosen, data, *name, all_fit ? max : max - 1);
	return chosen;
}

static char *label_benchmark(const char *metric)
{
	const char *word = brief_metric_word(metric);

	return g_strndup(
		word, strlen(word) - (g_str_has_suffix(word, "_seconds") ? strlen("_seconds") : 0));
}

/* With no @metric, the variants' numbers. */
static void put_benchmark_row(const Figures *figures, const char *metric)
{
	Screen *screen = figures->screen;
	g_autofree char *label = label_benchmark(metric ? metric : "");
	int end = figures->label_end;

	screen_move_to(screen, INDENT);
	screen_put_cut(screen, TONE_PLAIN, label, end - INDENT);
	for (unsigned i = 0; i < figures->data->variants->len; i++) {
		const VariantData *variant = figures->data->variants->pdata[i];
		g_autofree char *number = g_strdup_printf("#%u", i + 1);

		end += 1 + VALUE_WIDTH;
		if (metric) {
			screen_put_right(screen, TONE_PLAIN,
					 format_value(figures, metric,
						      lineup_statistics(variant, metric).mean)
						 .text,
					 end);
			screen_move_to(screen, end + 1);
			put_change(figures, variant, metric);
		} else {
			screen_put_right(screen, TONE_FAINT, number, end);
		}
		end += variant->baseline ? CHANGE_WIDTH : 0;
	}
	screen_end_line(screen);
}

/* A row for each benchmark of a harness, and a column for each variant. */
static void put_benchmarks(Figures *figures, char **benchmarks)
{
	const RunData *data = figures->data;
	unsigned variants = data->variants->len;
	g_autoptr(GPtrArray) shown =
		choose_benchmarks(data, benchmarks, PARAGRAPH_LINES_MAX - variants - 1);
	int room = figures->screen->columns - (int)variants * (1 + VALUE_WIDTH) -
		   (int)run_data_compared(data) * CHANGE_WIDTH;

	for (unsigned i = 0; i < shown->len; i++) {
		g_autofree char *label = label_benchmark(shown->pdata[i]);

		figures->label_end =
			MAX(figures->label_end, MIN(INDENT + screen_width(label), room));
	}
	for (unsigned i = 0; i < variants; i++)
		put_heading(figures, i);
	if (variants > 1)
		put_benchmark_row(figures, NULL);
	for (unsigned i = 0; i < shown->len; i++)
		put_benchmark_row(figures, shown->pdata[i]);
	put_more(figures->screen, g_strv_length(benchmarks) - shown->len);
}

void brief_put_figures(Screen *screen, const RunData *data, const BriefStyle *style)
{
	unsigned variants = data->variants->len;
	bool in_rows = variants > BRIEF_PARAGRAPHS_MAX;
	g_autoptr(GPtrArray) metrics =
		choose_metrics(data, in_rows ? 3
					     : MIN(PARAGRAPH_LINES_MAX / MAX(variants, 1) - 1,
						   PARAGRAPH_METRICS_MAX));
	g_auto(GStrv) benchmarks = lineup_headline_metrics(data);
	Figures figures = { screen, data, style, metrics, 0 };

	if (in_rows)
		put_rows(&figures);
	else if (benchmarks[1])
		put_benchmarks(&figures, benchmarks);
	else
		put_paragraphs(&figures);
}
