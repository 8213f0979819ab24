#include "collectors/proc-stat.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/io.h"

enum {
	USER,
	NICE,
	SYSTEM,
	IDLE,
	IOWAIT,
	IRQ,
	SOFTIRQ,
	STEAL,
	COLUMNS
};

static bool add_line(const char *columns, ProcStatTimes *times)
{
	uint64_t tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);

	for (int column = 0; column < COLUMNS; column++) {
		if (*columns != ' ')
			return false;

		char *end;
		uint64_t ns = strtoull(columns, &end, 10) * tick_ns;
		*(column == IDLE || column == IOWAIT ? &times->idle_ns : &times->busy_ns) += ns;
		times->steal_ns += column == STEAL ? ns : 0;
		columns = end;
	}
	return true;
}

bool proc_stat_parse(const char *text, const CpuList *cpus, ProcStatTimes *times)
{
	unsigned found = 0;

	*times = (ProcStatTimes){ 0 };
	for (const char *line = text; (line = strstr(line, "\ncpu"));) {
		char *columns;
		unsigned long cpu = strtoul(line + 4, &columns, 10);

		if (g_ascii_isdigit(line[4]) && cpu < CPU_LIST_MAX && cpu_list_has(cpus, cpu))
			found += add_line(columns, times);
		line = columns;
	}
	return found == cpu_list_count(cpus);
}

bool proc_stat_read(const CpuList *cpus, ProcStatTimes *times)
{
	g_autoptr(GString) text = io_read_at(AT_FDCWD, "/proc/stat", 16 << 20, NULL);

	return text && proc_stat_parse(text->str, cpus, times);
}
