#include "util/cpu-list.h"

#include <sched.h>
#include <string.h>

#include "util/error.h"

#define WORD_BITS (8 * sizeof(long))
#define WORDS (CPU_LIST_MAX / WORD_BITS)

static bool take_number(const char **text, guint64 *number)
{
	char *end;

	while (g_ascii_isspace(**text))
		(*text)++;
	if (!g_ascii_isdigit(**text))
		return false;
	*number = g_ascii_strtoull(*text, &end, 10);
	while (g_ascii_isspace(*end))
		end++;
	*text = end;
	return true;
}

static bool take_range(const char **text, guint64 *first, guint64 *last)
{
	if (!take_number(text, first))
		return false;
	*last = *first;
	if (**text != '-')
		return true;
	(*text)++;
	return take_number(text, last) && *first <= *last;
}

bool cpu_list_parse(CpuList *list, const char *text, GError **error)
{
	*list = (CpuList){ 0 };
	if (!*text)
		return true;

	for (const char *next = text;; next++) {
		guint64 first, last;

		if (!take_range(&next, &first, &last) || (*next && *next != ','))
			return fail(error, EINVAL,
				    "\"%.60s\" is not a list of numbers; write it like 2-3,6",
				    text);
		if (last >= CPU_LIST_MAX)
			return fail(error, EINVAL, "\"%.60s\" goes past the highest number, %d",
				    text, CPU_LIST_MAX - 1);
		for (guint64 cpu = first; cpu <= last; cpu++)
			cpu_list_add(list, cpu);
		if (!*next)
			return true;
	}
}

char *cpu_list_format(const CpuList *list)
{
	GString *out = g_string_new(NULL);

	for (int first = cpu_list_next(list, 0); first >= 0;) {
		int last = first;

		while (cpu_list_has(list, last + 1))
			last++;
		g_string_append_printf(out, "%s%d", out->len ? "," : "", first);
		if (last > first)
			g_string_append_printf(out, "-%d", last);
		first = cpu_list_next(list, last + 1);
	}
	return g_string_free(out, FALSE);
}

void cpu_list_add(CpuList *list, unsigned cpu)
{
	g_assert(cpu < CPU_LIST_MAX);
	list->bits[cpu / WORD_BITS] |= 1UL << (cpu % WORD_BITS);
}

bool cpu_list_has(const CpuList *list, unsigned cpu)
{
	return cpu < CPU_LIST_MAX && (list->bits[cpu / WORD_BITS] >> (cpu % WORD_BITS) & 1);
}

bool cpu_list_is_empty(const CpuList *list)
{
	return cpu_list_next(list, 0) < 0;
}

bool cpu_list_equal(const CpuList *a, const CpuList *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

unsigned cpu_list_count(const CpuList *list)
{
	return CPU_COUNT_S(sizeof(list->bits), (const cpu_set_t *)list->bits);
}

int cpu_list_next(const CpuList *list, unsigned from)
{
	for (size_t word = from / WORD_BITS; word < WORDS; word++) {
		unsigned long bits = list->bits[word];

		if (word == from / WORD_BITS)
			bits &= ~0UL << (from % WORD_BITS);
		if (bits)
			return (int)(word * WORD_BITS) + __builtin_ctzl(bits);
	}
	return -1;
}

bool cpu_list_overlaps(const CpuList *a, const CpuList *b)
{
	for (size_t word = 0; word < WORDS; word++)
		if (a->bits[word] & b->bits[word])
			return true;
	return false;
}

void cpu_list_unite(CpuList *list, const CpuList *other)
{
	for (size_t word = 0; word < WORDS; word++)
		list->bits[word] |= other->bits[word];
}

void cpu_list_intersect(CpuList *list, const CpuList *other)
{
	for (size_t word = 0; word < WORDS; word++)
		list->bits[word] &= other->bits[word];
}

void cpu_list_subtract(CpuList *list, const CpuList *other)
{
	for (size_t word = 0; word < WORDS; word++)
		list->bits[word] &= ~other->bits[word];
}

bool cpu_list_get_affinity(CpuList *list, int tid)
{
	return sched_getaffinity(tid, sizeof(list->bits), (cpu_set_t *)list->bits) == 0;
}

bool cpu_list_set_affinity(const CpuList *list, int tid)
{
	return sched_setaffinity(tid, sizeof(list->bits), (const cpu_set_t *)list->bits) == 0;
}
