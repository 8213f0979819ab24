/* Walking a copy of a user stack by the binaries' own tables, or by frame pointers elsewhere. */
#pragma once
#include "collectors/profile/mappings.h"

#define UNWIND_STACK_BYTES 32768
#define UNWIND_DEPTH_MAX 1024

typedef struct {
	/* Those of unwind_register_mask(), in order. */
	const uint64_t *registers;
	/* From the stack pointer up. */
	const char *stack;
	size_t stack_bytes;
} UserState;

typedef struct {
	/* Innermost first. A caller's is inside its call instruction, not after it. */
	uint64_t addresses[UNWIND_DEPTH_MAX];
	unsigned depth;
	/* There were more callers than the sample has room for. */
	bool truncated;
} UserStack;

/* For sample_regs_user. 0 on an architecture that is not supported. */
uint64_t unwind_register_mask(void);
/* Sets these two among the registers of a UserState. */
void unwind_set_registers(uint64_t *registers, uint64_t sp, uint64_t pc);
void unwind_stack(const UserState *state, const GArray *mappings, UserStack *stack);
