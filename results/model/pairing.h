/* Which variant each is compared with, as `baseline` and `compare-by` have it. */
#pragma once
#include "results/model/run-data.h"

#define COMPARE_BY_VARIANT "variant"

/* A variant's name, SECTION,AXIS=TITLE,..., taken apart. */
typedef struct {
	VariantData *variant;
	/* Interned. */
	const char *section;
	/* The title of each parameter that the name has. The others are fixed. */
	Pairs *axes;
} Coordinates;

/* The caller releases its @axes. */
Coordinates pairing_locate(VariantData *variant);

/*
 * Sets each variant's baseline and level from the run's criteria. Where those leave the baseline
 * to its default, this puts its name in them. On error nothing is compared.
 */
bool pairing_apply(RunData *data, GError **error);
