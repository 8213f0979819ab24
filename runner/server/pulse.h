/* One run of a load against a server that is ready. */
#pragma once
#include "runner/trial.h"

/* Runs the load's pulse at @index through @launcher, which is idle, and adds it to the iteration.
 */
bool pulse_run(Trial *trial, Launcher *launcher, const LoadSettings *load, unsigned index,
	       GError **error);
