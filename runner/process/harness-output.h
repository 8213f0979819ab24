/* `format`: holds a harness's standard output, and reads it once the harness has ended. */
#pragma once
#include "results/model/iteration.h"

typedef struct harness_output HarnessOutput;

HarnessOutput *harness_output_new(void);
/* Accepts NULL. */
void harness_output_free(HarnessOutput *output);
void harness_output_feed(HarnessOutput *output, const char *lines, size_t size);
/* Adds each benchmark's metrics, and the geometric mean of their times, to @it. */
bool harness_output_apply(const HarnessOutput *output, const char *format, Iteration *it,
			  GError **error);
