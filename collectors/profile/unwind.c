/*
 * libdw reads the tables, but its own walker wants a session for each process, and would parse a
 * library again for every process that maps it.
 */
#include "collectors/profile/unwind.h"

#include <dwarf.h>
#include <string.h>

/* Registers go by their DWARF numbers; `sampled` lists those in the order that perf gives them. */
#if defined(__x86_64__)
enum {
	FP = 6,
	SP = 7,
	PC = 16,
	REGISTERS
};
#define SAMPLED_MASK 0xff01ff
#define ADDRESS_MASK UINT64_MAX
static const unsigned char sampled[] = {
	0, 3, 2, 1, 4, 5, FP, SP, PC, 8, 9, 10, 11, 12, 13, 14, 15
};
#elif defined(__aarch64__)
enum {
	FP = 29,
	SP = 31,
	PC = 32,
	REGISTERS
};
#define SAMPLED_MASK 0x1fff80000
/* The upper bits of a return address may hold its signature. */
#define ADDRESS_MASK 0xffffffffffff
static const unsigned char sampled[] = { 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, FP, 30, SP, PC };
#else
enum {
	FP,
	SP,
	PC,
	REGISTERS
};
#define SAMPLED_MASK 0
#define ADDRESS_MASK UINT64_MAX
static const unsigned char sampled[] = { FP, SP, PC };
#endif

#define OPERANDS_MAX 8

typedef struct {
	uint64_t value[REGISTERS];
	bool known[REGISTERS];
} Registers;

typedef struct {
	const UserState *state;
	/* The address of the copy's first byte. */
	uint64_t base;
	Registers now;
	/* The canonical frame address: the stack pointer before the current function was called. */
	uint64_t cfa;
	/* The current function was interrupted, and did not call the one before. */
	bool interrupted;
	bool beyond_copy;
} FrameWalk;

uint64_t unwind_register_mask(void)
{
	return SAMPLED_MASK;
}

void unwind_set_registers(uint64_t *registers, uint64_t sp, uint64_t pc)
{
	for (size_t i = 0; i < G_N_ELEMENTS(sampled); i++)
		if (sampled[i] == SP || sampled[i] == PC)
			registers[i] = sampled[i] == SP ? sp : pc;
}

static bool load(FrameWalk *walk, uint64_t address, uint64_t *value)
{
	uint64_t offset = address - walk->base;
	size_t bytes = walk->state->stack_bytes;

	if (offset < bytes && bytes - offset >= sizeof(*value)) {
		memcpy(value, walk->state->stack + offset, sizeof(*value));
		return true;
	}
	/* No frame is this large: a far address is not a deep stack, but a wrong pointer. */
	walk->beyond_copy |= bytes == UNWIND_STACK_BYTES && offset < 8 << 20;
	return false;
}

static bool read_register(const FrameWalk *walk, uint64_t number, uint64_t addend, uint64_t *value)
{
	if (number >= REGISTERS || !walk->now.known[number])
		return false;
	*value = walk->now.value[number] + addend;
	return true;
}

/* For the operations that push a value. */
static bool operand(const FrameWalk *walk, const Dwarf_Op *op, uint64_t *value)
{
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return read_register(walk, op->atom - DW_OP_breg0, op->number, value);
	if (op->atom == DW_OP_bregx)
		return read_register(walk, op->number, op->number2, value);
	if (op->atom == DW_OP_regx)
		return read_register(walk, op->number, 0, value);

	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		*value = op->atom - DW_OP_lit0;
	else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		*value = op->number;
	else if (op->atom == DW_OP_call_frame_cfa)
		*value = walk->cfa;
	else
		return false;
	return true;
}

static bool combine(unsigned atom, uint64_t *left, uint64_t right)
{
	switch (atom) {
	case DW_OP_plus:
		*left += right;
		return true;
	case DW_OP_minus:
		*left -= right;
		return true;
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_shl:
		*left <<= right % 64;
		return true;
	case DW_OP_ge:
		*left = (int64_t)*left >= (int64_t)right;
		return true;
	default:
		return false;
	}
}

/* Knows the operations that compilers, linkers' PLTs and signal trampolines use. */
static bool evaluate(FrameWalk *walk, const Dwarf_Op *ops, size_t count, uint64_t *result)
{
	uint64_t stack[OPERANDS_MAX];
	size_t depth = 0;

	for (const Dwarf_Op *op = ops; op < ops + count; op++) {
		if (depth < OPERANDS_MAX && operand(walk, op, &stack[depth])) {
			depth++;
		} else if (depth > 0 && op->atom == DW_OP_plus_uconst) {
			stack[depth - 1] += op->number;
		} else if (depth > 0 && op->atom == DW_OP_deref) {
			if (!load(walk, stack[depth - 1], &stack[depth - 1]))
				return false;
		} else if (depth > 1 && combine(op->atom, &stack[depth - 2], stack[depth - 1])) {
			depth--;
		} else if (op->atom != DW_OP_stack_value) {
			return false;
		}
	}
	if (depth > 0)
		*result = stack[depth - 1];
	return depth > 0;
}

/*
 * The caller's value of a register. Whatever has no rule is taken to be unchanged, but for the
 * return address, whose lack marks the outermost frame.
 */
static bool recover(FrameWalk *walk, Dwarf_Frame *rule, int number, bool is_return, uint64_t *value)
{
	Dwarf_Op room[3], *ops;
	size_t count;
	uint64_t place;

	if (dwarf_frame_register(rule, number, room, &ops, &count) != 0)
		return false;
	if (count == 0)
		return !(is_return && ops) && read_register(walk, number, 0, value);
	if (!evaluate(walk, ops, count, &place))
		return false;
	if (ops[count - 1].atom == DW_OP_stack_value || ops[0].atom == DW_OP_regx) {
		*value = place;
		return true;
	}
	/* In an epilogue the tables still name the slot of a register that has been popped. */
	if (place < walk->base && !is_return)
		return read_register(walk, number, 0, value);
	return load(walk, place, value);
}

static bool step_by_rule(FrameWalk *walk, Dwarf_Frame *rule)
{
	int return_column = dwarf_frame_info(rule, NULL, NULL, &walk->interrupted);
	Registers caller = { 0 };
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(rule, &ops, &count) != 0 || !evaluate(walk, ops, count, &walk->cfa))
		return false;
	for (int number = 0; number < PC; number++)
		if (number != SP)
			caller.known[number] =
				recover(walk, rule, number, false, &caller.value[number]);
	caller.value[SP] = walk->cfa;
	caller.known[SP] = true;
	caller.known[PC] = recover(walk, rule, return_column, true, &caller.value[PC]);
	walk->now = caller;
	return caller.known[PC];
}

static bool step_by_frame_pointer(FrameWalk *walk)
{
	Registers caller = { .known = { [FP] = true, [SP] = true, [PC] = true } };
	uint64_t frame;

	if (!read_register(walk, FP, 0, &frame) || frame < walk->now.value[SP] ||
	    !load(walk, frame, &caller.value[FP]) || !load(walk, frame + 8, &caller.value[PC]))
		return false;
	caller.value[SP] = frame + 16;
	walk->now = caller;
	walk->interrupted = false;
	return true;
}

void unwind_stack(const UserState *state, const GArray *mappings, UserStack *stack)
{
	FrameWalk walk = { .state = state, .interrupted = true };

	for (size_t i = 0; i < G_N_ELEMENTS(sampled); i++) {
		walk.now.value[sampled[i]] = state->registers[i];
		walk.now.known[sampled[i]] = true;
	}
	walk.base = walk.now.value[SP];

	for (stack->depth = 0; stack->depth < UNWIND_DEPTH_MAX;) {
		uint64_t address = (walk.now.value[PC] & ADDRESS_MASK) - !walk.interrupted;
		const Mapping *mapping = mappings_find(mappings, address);
		Dwarf_Frame *rule = NULL;

		stack->addresses[stack->depth++] = address;
		if (mapping && mapping->binary)
			rule = binary_unwind_rule(mapping->binary,
						  mapping_offset(mapping, address));
		if (!mapping || !(rule ? step_by_rule(&walk, rule) : step_by_frame_pointer(&walk)))
			break;
	}
	stack->truncated = walk.beyond_copy || stack->depth == UNWIND_DEPTH_MAX;
}
