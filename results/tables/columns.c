#include "results/tables/columns.h"

#include "results/model/iteration.h"
#include "results/render/numbers.h"
#include "util/text.h"

static const struct {
	const char *path, *header;
} tables[TABLE_COUNT] = {
	[TABLE_COUNTERS] = { "tables/counters.tsv", "iteration\tcpu\tevent\tvalue\tcoverage\n" },
	[TABLE_THREADS] = { "tables/threads.tsv", "iteration\tpid\ttid\tname\trole\tcpu_ns\t"
						  "preempted_ns\tswitches\tmigrations\tstays\n" },
	[TABLE_TENANCY] = { "tables/tenancy.tsv", "iteration\ttid\tcpu\tcpu_ns\n" },
	[TABLE_STAYS] = { "tables/stays.tsv", "iteration\ttid\tcpu\tstart_ns\tcpu_ns\tend_ns\n" },
	[TABLE_SERIES] = { "tables/series.tsv", "iteration\ttime_ns\tcpu\tmetric\tvalue\n" },
	[TABLE_PULSES] = { "tables/pulses.tsv",
			   "iteration\tpulse\tload\tmeasured\tmetric\tvalue\tstart_ns\tend_ns\n" },
	[TABLE_ITERATIONS] = { "tables/iterations.tsv",
			       "iteration\tvariant\tround\tkind\tstarted\tduration_ns\tcpus\t"
			       "exit_code\trss_bytes\trss_peak_bytes\trss_tree_peak_bytes\t"
			       "failure\n" },
	[TABLE_SAMPLES] = { "tables/samples.tsv",
			    "iteration\tvariant\tround\tkind\tmetric\tvalue\n" },
	[TABLE_VARIANTS] = { "tables/variants.tsv", "variant\tkey\tvalue\n" },
	[TABLE_COMPARE] = { "tables/compare.tsv",
			    "variant\tbaseline\tmetric\tratio\tlow\thigh\tverdict\n" },
};

const char *table_path(TableId table)
{
	return tables[table].path;
}

const char *table_header(TableId table)
{
	return tables[table].header;
}

/* Nearly all text is names that need no escape, which can be copied whole. */
static size_t plain_length(const char *text)
{
	size_t length = 0;

	while (text[length] >= ' ' && text[length] < 0x7f && text[length] != '\\')
		length++;
	return length;
}

void cell_text(GString *out, const char *text)
{
	size_t length = plain_length(text);

	if (g_ascii_isalnum(*text) && !text[length])
		g_string_append_len(out, text, (gssize)length);
	else
		text_append_cell(out, text);
	g_string_append_c(out, '\t');
}

void cell_count(GString *out, uint64_t count)
{
	numbers_append_count(out, count);
	g_string_append_c(out, '\t');
}

void cell_index(GString *out, int index)
{
	cell_count(out, index < 0 ? NOT_MEASURED : (uint64_t)index);
}

void cell_real(GString *out, double value)
{
	numbers_append_real(out, value);
	g_string_append_c(out, '\t');
}

void row_end(GString *out)
{
	out->str[out->len - 1] = '\n';
}
