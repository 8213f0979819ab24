/* Iterations of a server under load, and the services that run beside a variant. */
#pragma once
#include "runner/trial.h"

/*
 * Starts the server, waits until it is ready, runs the loads, and stops it. An error fails the
 * iteration, and says why; it is context_fail_ended() if the run was asked to end meanwhile.
 */
bool server_iterate(Trial *trial, GError **error);

typedef struct services Services;

Services *services_new(RunContext *context);
/* Stops them gracefully. Accepts NULL. */
void services_free(Services *services);
/*
 * Before each iteration's `prepare`: has exactly trial->settings->services running and ready, of
 * which the plan has dropped those whose `when` does not match. One that already runs with the
 * same name, command, CPUs, directory and [env] is left alone. Keeps nothing that points into
 * @trial.
 */
bool services_provide(Services *services, const Trial *trial, GError **error);
/* After each iteration: an error if one of them has exited, or has lost a CPU. */
bool services_check(Services *services, GError **error);

/* Once, before a run starts anything: warns of what earlier benchmarks left running. */
void leftovers_warn(const RunContext *context, const Settings *settings);
/* Kills what outlived this run, because its supervisor and a launcher were killed together. */
void leftovers_end(int run_dir_fd);
