/* One line of a call stack. Frames are interned: they are compared by address and never freed. */
#pragma once
#include <glib.h>

/* Bytes; a longer name is cut. */
#define FRAME_NAME_MAX 2048

typedef enum {
	FRAME_NATIVE,
	FRAME_JIT,
	FRAME_KERNEL,
	/* No function's name, but a note in brackets: [unknown], [libz.so.1], [truncated]. */
	FRAME_UNRESOLVED,
} FrameKind;

typedef struct {
	FrameKind kind;
	/* Valid UTF-8, not empty, with no control character and no semicolon. */
	const char *name;
} Frame;

/* @name may be any bytes. Folded stacks have no escape, so ";" becomes ":". Thread-safe. */
const Frame *frame_get(FrameKind kind, const char *name);
/* The unresolved frame "[@note]". */
const Frame *frame_note(const char *note);
/* From its folded form, where the suffixes _[j] and _[k] mark JIT and kernel frames. */
const Frame *frame_parse(const char *folded);
const char *frame_suffix(const Frame *frame);
const char *frame_kind_name(FrameKind kind);
/* By name. */
int frame_compare(const Frame *a, const Frame *b);
