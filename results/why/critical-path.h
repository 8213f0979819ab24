/* The chain of threads that a command's end had to wait for. */
#pragma once
#include "results/why/charges.h"

/* Charges each instant of @wall, the command's time, exactly once. */
void critical_path_charge(const Timeline *timeline, TimeSpan wall, Charges *charges);
