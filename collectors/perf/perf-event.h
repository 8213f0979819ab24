/* perf_event_open(): what it takes, and sentences for its refusals. */
#pragma once
#include <linux/perf_event.h>
#include <sys/types.h>

#include "util/cpu-list.h"

/* An event as the kernel takes it, and what sysfs says of it. */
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

/* Sets attr->size. The result is close-on-exec, or -1 with errno set. */
int perf_event_open_fd(struct perf_event_attr *attr, pid_t pid, int cpu);
/* The same, in the group of @leader_fd unless that is -1. */
int perf_event_open_in_group(struct perf_event_attr *attr, pid_t pid, int cpu, int leader_fd);
/* A software event that counts nothing and needs no privilege: a carrier for records. */
struct perf_event_attr perf_event_dummy(void);
/*
 * Opens an event on @launcher that its children do not inherit. While it is open, the kernel
 * does not take a child's events for clones of the launcher's. It would swap clones at a switch,
 * and the child's exec would then use up the original's enable_on_exec. -1 with errno set.
 */
int perf_event_anchor(pid_t launcher);
/* Before Linux 6.2 a task keeps its hardware events apart, and they need an anchor like @attr. */
int perf_event_hardware_anchor(pid_t launcher, struct perf_event_attr attr, int cpu);
/* Why perf_event_open_fd() gave @errnum, and the way out, as a clause. The caller owns it. */
char *perf_event_explain(int errnum, const struct perf_event_attr *attr, pid_t pid);
/* How many more events may be opened, leaving descriptors for the rest of the run. */
size_t perf_event_budget(void);
