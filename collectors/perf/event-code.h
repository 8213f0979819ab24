/* From an event's name to what perf_event_open() takes. */
#pragma once
#include "collectors/perf/perf-event.h"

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
