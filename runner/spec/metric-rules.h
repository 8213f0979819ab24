/* Which metrics a run can have, so that a spec never relies on one that will not be measured. */
#pragma once
#include "runner/spec/parser.h"

/* Checks `primary`, `higher-is-better` and the names in [metrics]. */
bool metric_rules_check(const Spec *spec, const Settings *settings, GError **error);
