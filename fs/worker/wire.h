/*
 * Messages between the daemon and a worker, over a stream socket that never blocks either of them.
 * Each is a kind, a size and a serialised GVariant, which is safe to read whatever its bytes are.
 */
#pragma once
#include <glib.h>
#include <stdbool.h>

#define WIRE_BYTES_MAX (32 << 20)

/* The descriptors that a worker starts with. Only those that work on a run use all. */
enum {
	WORKER_WIRE_FD = 3,
	WORKER_DIR_FD,
	WORKER_LAUNCHER_FD,
	/* A socket between a supervisor and its BPF broker, or the cache of a history. */
	WORKER_EXTRA_FD,
	/* A socket between a supervisor and its keeper. */
	WORKER_KEEPER_FD,
	WORKER_FDS_END,
};

/* Directory, environment, umask, the writer and its ancestors, allowed CPUs, commits. */
#define WIRE_ORIGIN_TYPE "(ayaayuaiayaay)"

typedef enum {
	/* To a checker: the writer's thread id, and the allowed CPUs. It sends WIRE_ORIGIN. */
	WIRE_WRITER,
	/* To a checker: more of the spec. It sends WIRE_CHECKED on the complete lines. */
	WIRE_FEED,
	/* To a checker: it sends WIRE_CHECKED on the spec as it would be if it ended here. */
	WIRE_CHECK,
	/* The daemon keeps the latest unread, for the supervisor. */
	WIRE_ORIGIN,
	/* Errno, message, name, the name's line, CPUs, claimed CPUs, iterations, ResourceNeeds. */
	WIRE_CHECKED,
	/* To a supervisor: name, path, time of submission, spec, origin. */
	WIRE_START,
	/* To a supervisor: a RunEnd. */
	WIRE_END,
	/* To a supervisor: a ViewGroup. It sends WIRE_VIEWS. */
	WIRE_ASK,
	/* The ViewGroup, and paths with their contents. */
	WIRE_VIEWS,
	/* To a worker that ends a run with no supervisor: a RunState, and the reason. */
	WIRE_RECOVER,
	/* The run is over, and its CPUs are free. Holds its error, in case that was not stored. */
	WIRE_ENDED,
	/* A line for the daemon's log, or the `events` table. */
	WIRE_TEXT,
	/* To a BPF broker: the uid and gid that it works for. */
	WIRE_VIEWER,
	/* A series, a file of it, and its runs. Answered by WIRE_TEXT in parts, then WIRE_ENDED. */
	WIRE_HISTORY,
	WIRE_KIND_COUNT,
} WireKind;

typedef enum {
	GROUP_VIEWS,
	GROUP_RESULTS,
	GROUP_COUNT,
} ViewGroup;

typedef struct wire Wire;

/* Called on the default GMainContext. Neither may free the wire. */
typedef struct {
	void (*message)(void *data, WireKind kind, GVariant *body);
	/* The other end has gone, or has sent something that is no message. */
	void (*closed)(void *data);
} WireEvents;

/* Takes @fd. */
Wire *wire_new(int fd, const WireEvents *events, void *data);
/* Accepts NULL. */
void wire_free(Wire *wire);
/* Takes a floating @body. Does nothing once the wire has closed. */
void wire_send(Wire *wire, WireKind kind, GVariant *body);
/* Blocks until all has been sent, or the wire has closed. */
void wire_flush(Wire *wire);
/* Delivers what has already arrived. */
void wire_drain(Wire *wire);
/* A floating "ay". */
GVariant *wire_bytes(const void *data, size_t size);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Wire, wire_free)
