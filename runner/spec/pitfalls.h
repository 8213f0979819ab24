/* Specs that are valid, but do not measure what their writer most likely means. */
#pragma once
#include "runner/spec/variant.h"

/*
 * Adds a sentence to @cautions for each pitfall of the resolved @variants, which take turns if
 * @interleaved. False for one that can give no right result.
 */
bool pitfalls_check(const Spec *spec, const GPtrArray *variants, bool interleaved,
		    GPtrArray *cautions, GError **error);
