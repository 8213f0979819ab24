/*
 * All that a supervisor can ask of the BPF program, and all that it learns. The same requests and
 * messages pass within one process, or as they are over a stream socket to a broker.
 */
#pragma once
#include <stdint.h>

#include "collectors/tenancy/bpf/shared.h"
#include "util/cpu-list.h"

#define BPF_PAYLOAD_BYTES_MAX (64 << 10)

typedef enum {
	/* Loads it anew. @cpus is where the supervisor runs. */
	BPF_REQUEST_LOAD,
	BPF_REQUEST_UNLOAD,
	/* @tree is what the launcher @pid starts from now on. @cpus is where those are pinned. */
	BPF_REQUEST_FOLLOW,
	BPF_REQUEST_UNFOLLOW,
	/* Adds the running process @pid, and what it starts from now on, to @tree. */
	BPF_REQUEST_ATTACH,
	/* Counts @event on @cpus, for every tree. The reply's value is the counter's number. */
	BPF_REQUEST_COUNT,
	/* Sends the reports that have come, and the counts of @tree. The reply's value is `lost`.
	 */
	BPF_REQUEST_READ,
	/*
	 * These are for the program that records waits, and need no BPF_REQUEST_LOAD. It follows
	 * what the launcher @pid starts, and samples that on @cpus every @period_ns.
	 */
	BPF_REQUEST_WAITS_START,
	/* Sends the events that have come. The reply's value is how many were lost so far. */
	BPF_REQUEST_WAITS_READ,
	BPF_REQUEST_WAITS_STOP,
} BpfRequestKind;

/* How far BPF_REQUEST_READ first brings the threads that are running up to date. */
typedef enum {
	SETTLE_NONE,
	/* On the CPUs where a watched thread is known, or likely, to be. */
	SETTLE_LIKELY,
	SETTLE_ALL,
} Settle;

/* The part of a perf_event_attr that a user may choose. */
typedef struct {
	uint64_t config, config1, config2;
	uint32_t type;
	uint8_t exclude_user, exclude_kernel, exclude_hv, exclude_guest;
} BpfEvent;

typedef struct {
	uint32_t kind, tree;
	int32_t pid;
	/* For BPF_REQUEST_LOAD: whether BPF_REQUEST_ATTACH will follow. */
	uint32_t attaches;
	uint32_t settle, period_ns;
	BpfEvent event;
	CpuList cpus;
} BpfRequest;

typedef enum {
	BPF_MESSAGE_THREAD,
	BPF_MESSAGE_COUNT,
	/* Its payload is whole events of waits-shared.h. */
	BPF_MESSAGE_WAITS,
	/* The last message for each request. The others may come at any time. */
	BPF_MESSAGE_REPLY,
} BpfMessageKind;

typedef struct {
	uint32_t kind;
	/* What follows the message directly. A multiple of 8. */
	uint32_t payload_bytes;
	union {
		struct {
			uint32_t kind;
			struct thread thread;
		} thread;
		struct {
			uint32_t tree, counter, cpu;
			struct count total;
		} count;
		struct {
			uint64_t value;
			/* With a clause that says what went wrong, unless it is 0. */
			int32_t errnum;
			char clause[124];
		} reply;
	};
} BpfMessage;

typedef void BpfReceive(void *data, const BpfMessage *message);
