/* Why events cannot be counted, gathered so that each reason is one warning. */
#pragma once
#include "results/model/warnings.h"
#include <stdbool.h>

typedef GPtrArray Uncounted;

Uncounted *uncounted_new(void);
void uncounted_add(Uncounted *uncounted, const char *event, const char *reason);
/* As warnings if they @matter, and otherwise as notes. */
void uncounted_report(const Uncounted *uncounted, Warnings *warnings, bool matter);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Uncounted, g_ptr_array_unref)
