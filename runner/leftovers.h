/* Processes that have outlived the run that started them. */
#pragma once
#include "results/model/warnings.h"

/* Once, before a run starts anything: warns of what earlier benchmarks left running. */
void leftovers_warn(Warnings *warnings);
/* Kills what outlived this run, because its supervisor and a launcher were killed together. */
void leftovers_end(int run_dir_fd);
