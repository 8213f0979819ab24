/* An iteration of a plain command, which ends by itself. */
#pragma once
#include "runner/trial.h"

bool command_iterate(Trial *trial, GError **error);
