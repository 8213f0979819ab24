/* A whole, valid spec turned into variants with their settings and CPUs. */
#pragma once
#include "runner/spec/variant.h"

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

/* All of these are borrowed. */
const Spec *plan_spec(const Plan *plan);
/* Of Variant, each after its baseline. Never empty. */
const GPtrArray *plan_variants(const Plan *plan);
/* The first variant's, for what holds for the whole run. */
const Settings *plan_settings(const Plan *plan);
/* Sentences about what is allowed, but probably not meant. */
const GPtrArray *plan_cautions(const Plan *plan);

/* What its revisions name. As an Origin's `commits`, they give a later plan of its spec the same.
 */
const char *const *plan_commits(const Plan *plan);
/* Fills in @criteria, which has only its defaults. */
void plan_fill_criteria(const Plan *plan, Criteria *criteria);
/* Never ORDER_AUTO. */
Order plan_order(const Plan *plan);
/* How many measured iterations each variant gets: at least, and at most. */
unsigned plan_min_rounds(const Plan *plan);
unsigned plan_max_rounds(const Plan *plan);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_free)
