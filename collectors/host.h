/* This machine, and what makes it noisy. */
#pragma once
#include "results/warnings.h"
#include "util/cpu-list.h"

/* The `host` file, as `key value` lines. */
void host_render(GString *out);
/* Warns of the settings that make measurements on @cpus vary. */
void host_warn(const CpuList *cpus, Warnings *warnings);

/* The same for a machine whose /proc and /sys are under @root. */
void host_render_at(const char *root, GString *out);
void host_warn_at(const char *root, const CpuList *cpus, Warnings *warnings);
