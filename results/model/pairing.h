/* Which variant each is compared with, as `baseline` and `compare-by` have it. */
#pragma once
#include "results/model/run-data.h"

#define COMPARE_BY_VARIANT "variant"

/*
 * Sets each variant's baseline and level from the run's criteria. Where those leave the baseline
 * to its default, this puts its name in them. On error nothing is compared.
 */
bool pairing_apply(RunData *data, GError **error);
