/* From an event's name to what perf_event_open() takes. */
#pragma once
#include <linux/perf_event.h>

#include "util/cpu-list.h"

typedef struct {
	/* Only type, the configs, precise_ip and the exclude bits are set. */
	struct perf_event_attr attr;
	/* The name itself chose user or kernel mode, so neither may be dropped. */
	bool mode_chosen;
	/* The CPUs that its PMU counts on. Empty for all. */
	CpuList cpus;
	/* Each of those stands for many, such as for its package, and counts whatever they run. */
	bool shared;
	/* What one count is worth, and in what. 0 and empty for a plain count. */
	double scale;
	char unit[24];
	/* Intel's topdown metrics count only in a group that their PMU's slots event leads. */
	enum {
		TOPDOWN_NONE,
		TOPDOWN_SLOTS,
		TOPDOWN_METRIC,
	} topdown;
} EventCode;

/*
 * Takes perf's usual names, rNNN, pmu/terms/, tracepoints and libpfm4's names. The error is
 * EINVAL for a bad name, and ENODEV for one that may be good but that this host cannot look up.
 * That a name encodes does not mean that it opens.
 */
bool event_encode(const char *name, EventCode *code, GError **error);
/* Whether it happens only in the kernel, and so would count 0 with exclude_kernel. */
bool event_needs_kernel(const struct perf_event_attr *attr);
/* Whether it is page-faults in all modes. */
bool event_is_page_faults(const EventCode *code);
/* Whether it is perf's usual hardware event @id, on any kind of core. */
bool event_is_hardware(const EventCode *code, enum perf_hw_id id);
/* perf's usual names, without their aliases. The caller owns the array but not the names. */
GPtrArray *event_usual_names(void);
