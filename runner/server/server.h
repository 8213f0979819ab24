/* An iteration of a server under load. */
#pragma once
#include "runner/trial.h"

/*
 * Starts the server, waits until it is ready, runs the loads, and stops it. An error fails the
 * iteration, and says why; it is context_fail_ended() if the run was asked to end meanwhile.
 */
bool server_iterate(Trial *trial, GError **error);
