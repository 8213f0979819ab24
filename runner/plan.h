/* A whole, valid spec turned into variants with their settings and CPUs. */
#pragma once
#include "runner/spec.h"

typedef struct plan Plan;

/* Borrows @spec, which is finished. NULL, with EINVAL or EFBIG, for a fault of the whole spec. */
Plan *plan_new(const Spec *spec, GError **error);
/* Accepts NULL. */
void plan_free(Plan *plan);

/* Where its commands are pinned, or what it observes. */
const CpuList *plan_cpus(const Plan *plan);
/* What no other run may use meanwhile: loads' CPUs and siblings too. Empty if it only observes. */
const CpuList *plan_claimed_cpus(const Plan *plan);
/* The number of iterations of every kind; with `iterations = auto`, the least. */
uint64_t plan_iterations(const Plan *plan);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_free)
