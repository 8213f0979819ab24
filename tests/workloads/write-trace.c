/*
 * Usage: write-trace RECORDS SEED
 * Prints a text trace of about RECORDS records that resembles a database session's: short nested
 * calls with a long tail, and now and then a stall.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint64_t now_ns = 1152261205573, state, records;

static uint64_t below(uint64_t limit)
{
	state = state * 6364136223846793005 + 1442695040888963407;
	return (state >> 33) % limit;
}

/* Without printf, which would take longer than the analysis. */
static void record(char kind, const char *name)
{
	char line[80], *start = line + sizeof(line);

	*--start = '\n';
	for (uint64_t rest = now_ns; rest > 0; rest /= 10)
		*--start = (char)('0' + rest % 10);
	*--start = ' ';
	start -= strlen(name);
	memmove(start, name, strlen(name));
	*--start = ' ';
	*--start = kind;
	fwrite_unlocked(start, 1, line + sizeof(line) - start, stdout);
	records++;
}

static void call(unsigned depth)
{
	static const char *const names[][4] = {
		{ "__curfile_insert", "__curfile_search", "__curfile_update", "__session_commit" },
		{ "__wt_row_search", "__wt_row_modify", "__wt_txn_log_op", "__wt_cache_check" },
		{ "__wt_page_in", "__wt_evict", "__wt_log_write", "__wt_block_read" },
	};
	const char *name = names[depth][below(4)];

	now_ns += 10 + below(50);
	record('0', name);
	for (uint64_t inner = depth < 2 ? below(3) : 0; inner > 0; inner--)
		call(depth + 1);
	now_ns += 40 + below(400) + 200000 / (1 + below(5000));
	if (below(200000) == 0)
		now_ns += below(5000000);
	record('1', name);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	state = strtoull(argv[2], NULL, 10);
	puts("1798178293");
	for (uint64_t wanted = strtoull(argv[1], NULL, 10); records < wanted;)
		call(0);
	return fflush(stdout) != 0;
}
