/*
 * Names for code that is compiled at run time. Its samples are tallied by address, and renamed
 * from a fresh perf map every so often: runtimes reuse addresses, and can end without notice.
 */
#pragma once
#include "collectors/profile/notes.h"
#include "collectors/profile/options.h"
#include "collectors/profile/tally.h"

typedef struct jits Jits;
typedef struct jit Jit;

/* Borrows all three. Each map is saved in @dir_fd. */
Jits *jits_new(const ProfileOptions *options, Notes *notes, int dir_fd);
/* Only after jits_settle(). Removes the files that were written for the profile's sake. */
void jits_free(Jits *jits);
/* Starts the fetches that are due, and applies those that are done. Never blocks. */
void jits_advance(Jits *jits);
/* Once every Jit has been ended: waits until all addresses are renamed. */
void jits_settle(Jits *jits);
void jits_free_placeholders(Jits *jits);

/* Borrowed until jit_end(). Without a @tally, placeholders stay until jits_free_placeholders(). */
Jit *jits_add(Jits *jits, const SampledProgram *program, ProcessTally *tally);
/* A placeholder for the code at @address, to be put in the tally. */
const Frame *jit_frame(Jit *jit, uint64_t address);
/* What a placeholder has been named. Any other @frame is itself. */
const Frame *jit_resolve(const Frame *frame);
/* Whether the runtime has been asked for its map, which makes it do some work. */
bool jit_has_asked(const Jit *jit);

typedef enum {
	JIT_EXITED,
	/* The profile ends, and the program can be asked a last time. */
	JIT_STILL_RUNS,
	/* The profile is being dropped. */
	JIT_ABANDONED,
} JitEnd;

void jit_end(Jit *jit, JitEnd how);
