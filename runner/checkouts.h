/* The checkouts of `revision`. They belong to the process, so that several runs can share them. */
#pragma once
#include "runner/context.h"

/* Checkouts last until every hold has been released. A run has a hold of its own. */
void checkouts_hold(void);
void checkouts_release(void);

/* Checks out the revision of each variant that has one. */
bool checkouts_make(RunContext *context, GError **error);
/* Whether an earlier run has built the checkout of @variant, which may have none. */
bool checkouts_is_built(const Variant *variant);
void checkouts_set_built(const Variant *variant);
