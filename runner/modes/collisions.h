/* Files that several variants write. Taking turns that is harmless, but in a duet they collide. */
#pragma once
#include "runner/trial.h"

typedef struct collisions Collisions;

/* Starts to watch the variants' directories, and those that their commands name. */
Collisions *collisions_new(const Plan *plan);
/* Accepts NULL. */
void collisions_free(Collisions *collisions);
/* Forgets what has been written since the last call, as hooks did that. */
void collisions_skip(Collisions *collisions);
/* Credits that to @trial, which has run alone, and warns if a partner has written the same. */
void collisions_note(Collisions *collisions, const Trial *trial);
