/* perf_event_open(), and sentences for its refusals. */
#pragma once
#include <glib.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <sys/types.h>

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
