/* How close a load generator came to running out of CPU. */
#pragma once
#include "runner/process/process.h"

typedef struct {
	pid_t launcher;
	uint64_t start_ns;
	/* When load_meter_poll() next has something to do. */
	uint64_t due_ns;
	/* The share of the time so far for which its busiest thread ran or wanted to. Or NaN. */
	double busiest_thread;
} LoadMeter;

/* As @launcher starts the load. */
void load_meter_init(LoadMeter *meter, pid_t launcher);
void load_meter_poll(LoadMeter *meter);
/*
 * From 0 to 1: the larger of its use of all its CPUs and that of its busiest thread, as a load of
 * one thread is at its limit however many CPUs it has. NaN if it ended too soon to tell.
 */
double load_meter_busy_ratio(const LoadMeter *meter, const LaunchReport *end, const CpuList *cpus);
