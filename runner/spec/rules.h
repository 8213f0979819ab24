/* What must hold between the keys of a whole spec. No key is ever silently without effect. */
#pragma once
#include "runner/spec/parser.h"

bool rules_check(const Spec *spec, const Settings *settings, GError **error);
