/* The services that run beside a variant's iterations. */
#pragma once
#include "runner/trial.h"

typedef struct services Services;

Services *services_new(RunContext *context);
/* Stops them gracefully. Accepts NULL. */
void services_free(Services *services);
/*
 * Before each iteration's `prepare`: has exactly the services of @trial running and ready. One that
 * already runs with the same name, command, CPUs, directory and [env] is left alone.
 */
bool services_provide(Services *services, const Trial *trial, GError **error);
/* After each iteration: an error if one of them has exited, or has lost a CPU. */
bool services_check(Services *services, GError **error);
