/* The addons of one iteration, behind one handle. Each function calls its namesake in Addon. */
#pragma once
#include "runner/addons/addon.h"

typedef struct addons Addons;

/* Starts those that the iteration wants, on a copy of @context and its `env`. NULL on error. */
Addons *addons_start(const AddonContext *context, GError **error);
/* Accepts NULL. */
void addons_free(Addons *addons);
/* The command's environment as they have left it, or NULL if none was wanted. Borrowed. */
char **addons_env(const Addons *addons);

void addons_process(Addons *addons, pid_t pid);
void addons_ready(Addons *addons);
void addons_last_pulse(Addons *addons, bool begins);
void addons_stopping(Addons *addons);
bool addons_finish(Addons *addons, GError **error);
