/* The measured part of an iteration, whichever kind of run it belongs to. */
#pragma once
#include "runner/trial.h"

/* From the addons' start to their finish. An error fails the iteration. */
bool measure(Trial *trial, GError **error);
/* The same verdict, for a plain command without addons that the caller has seen to its end. */
bool measure_judge(Trial *trial, GError **error);
