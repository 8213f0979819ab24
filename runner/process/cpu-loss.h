/* Why an affinity mask is not the one that was set: the kernel narrows it without an error. */
#pragma once
#include "util/cpu-list.h"

/* A sentence with the way out, or NULL if the masks are the same. The caller owns it. */
char *cpu_loss_describe(const CpuList *wanted, const CpuList *granted);
