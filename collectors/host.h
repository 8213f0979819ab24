/* This machine, and what makes it noisy. */
#pragma once
#include "results/model/warnings.h"
#include "util/cpu-list.h"

/* The `host` file, as `key value` lines. */
void host_render(GString *out);
/*
 * Warns of the settings that make measurements on @cpus vary. Those that most machines have are
 * only in `host`, unless variants run @one_after_another, so that a drift can decide the verdict.
 */
void host_warn(const CpuList *cpus, bool one_after_another, Warnings *warnings);

/* The same for a machine whose /proc and /sys are under @root. */
void host_render_at(const char *root, GString *out);
void host_warn_at(const char *root, const CpuList *cpus, bool one_after_another,
		  Warnings *warnings);
