/* Signs, in an iteration's pulses, that its throughput is not the server's steady one. */
#pragma once
#include "results/model/iteration.h"

/* Adds a warning for each, naming the first measured pulse that shows it. */
void validity_check(Iteration *it);
