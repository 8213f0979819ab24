/* trace.json: iterations in the trace-event format, which Perfetto opens. */
#pragma once
#include "results/model/iteration.h"

void trace_json_begin(GString *out);
/* Adds the iteration of variant @index, of @count, as a process of its own that starts at 0. */
void trace_json_add(GString *out, const Iteration *it, unsigned index, unsigned count);
void trace_json_end(GString *out);
