/* What results call each variant: its `title`, made to differ from the others'. */
#pragma once
#include "runner/spec/plan.h"

/* A string for each of the plan's variants, or NULL for one that has no title. */
GPtrArray *titles_list(const Plan *plan);
