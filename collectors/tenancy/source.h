/* A way to learn where threads run. It writes to shared->ledger. */
#pragma once
#include "collectors/collector.h"
#include "collectors/counters/counter.h"
#include "collectors/tenancy/ledger.h"

#define ATTACH_ROUNDS_MAX 8

typedef struct {
	const char *name;
	/* As in the Ledger. */
	bool exact, kernel_clock;

	/* Private state, or NULL with a clause that says why not. */
	void *(*open)(CollectorShared *shared, GError **error);
	/* See tenancy_count(). May be NULL. */
	bool (*count)(void *state, Counter *counter);
	/* The ledger is empty. */
	void (*begin)(void *state);
	/* Follows the threads of @pid's tree. After an error the source is closed. */
	bool (*attach)(void *state, pid_t pid, GError **error);
	/* Brings the ledger up to this moment. */
	void (*update)(void *state, Update update);
	void (*close)(void *state);
} LedgerSource;

extern const LedgerSource bpf_source, switch_records_source, proc_source;

/* A thread's CPU time as the kernel has it, which lags by up to a tick while the thread runs. */
bool source_read_clock(pid_t pid, pid_t tid, uint64_t *cpu_ns);
