/* Why events cannot be counted, gathered so that each reason is one warning. */
#pragma once
#include "results/warnings.h"

typedef GPtrArray Excuses;

Excuses *excuses_new(void);
void excuses_add(Excuses *excuses, const char *event, const char *reason);
void excuses_warn(const Excuses *excuses, Warnings *warnings);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Excuses, g_ptr_array_unref)
