/* The one iteration of a run that starts nothing: it watches running processes, or CPUs. */
#pragma once
#include "runner/trial.h"

bool observe_iterate(Trial *trial, GError **error);
