/* An iteration of a plain command, which ends by itself. */
#pragma once
#include "runner/trial.h"

bool command_iterate(Trial *trial, GError **error);
/* Its last step: an error unless the collected command has ended well. */
bool command_judge(const Trial *trial, GError **error);
