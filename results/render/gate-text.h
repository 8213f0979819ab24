/* A gate's outcome in words. */
#pragma once
#include "results/analysis/gate.h"

/* The file `gate`: the outcome, and a line for each limit. */
void gate_render(const Gate *gate, GString *out);
/*
 * Appends owned sentences such as "gate failed: ...": one for each limit, or with @briefly only for
 * those that gave the outcome. They hold users' names as they are.
 */
void gate_sentences(const Gate *gate, bool briefly, GPtrArray *lines);
