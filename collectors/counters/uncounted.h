/* Why events cannot be counted, gathered so that each reason is one warning. */
#pragma once
#include "results/model/warnings.h"
#include <stdbool.h>

typedef GPtrArray Excuses;

Excuses *excuses_new(void);
void excuses_add(Excuses *excuses, const char *event, const char *reason);
/* As warnings if they @matter, and otherwise as notes. */
void excuses_tell(const Excuses *excuses, Warnings *warnings, bool matter);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Excuses, g_ptr_array_unref)
