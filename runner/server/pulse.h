/* One run of a load against a server that is ready. */
#pragma once
#include "runner/trial.h"

/* Runs it through @launcher, which is idle, and adds the pulse to the iteration. */
bool pulse_run(Trial *trial, Launcher *launcher, const LoadSettings *load, bool measured,
	       GError **error);
