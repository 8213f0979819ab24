#include "collectors/profile/stacks.h"
#include "collectors/profile/symbols.h"

#include <string.h>

struct stack_namer {
	Jits *jits;
	Notes *notes;
	/* NULL until a sample falls in the kernel. */
	KernelSymbols *kernel;
	const Frame *unknown, *truncated, *too_many;
	bool full;

	bool saw_kernel;
	UserStack user;
	/* The stack being named, outermost first. */
	const Frame *frames[2 * UNWIND_DEPTH_MAX + 1];
	unsigned depth;
};

StackNamer *stack_namer_new(Jits *jits, bool with_kernel, Notes *notes)
{
	StackNamer *namer = g_new0(StackNamer, 1);

	namer->jits = jits;
	namer->notes = notes;
	namer->unknown = frame_note("unknown");
	namer->truncated = frame_note("truncated");
	namer->too_many = frame_note("too many stacks");
	/* Now, because a short process could come and go unseen while they are read. */
	if (with_kernel)
		namer->kernel = kernel_symbols_load();
	return namer;
}

void stack_namer_free(StackNamer *namer)
{
	kernel_symbols_free(namer->kernel);
	g_free(namer);
}

static void push(StackNamer *namer, const Frame *frame)
{
	/* A run of frames from one library that has no symbols says no more than one does. */
	if (namer->depth == 0 || frame != namer->frames[namer->depth - 1] ||
	    frame->kind != FRAME_UNRESOLVED)
		namer->frames[namer->depth++] = frame;
}

/* Without frame pointers the chain goes on through junk, which starts where code ends. */
static void find_user_stack(const Sample *sample, const GArray *mappings, UserStack *stack)
{
	if (sample->state.registers) {
		unwind_stack(&sample->state, mappings, stack);
	} else {
		stack->depth = MIN(sample->user_depth, UNWIND_DEPTH_MAX);
		stack->truncated = sample->truncated;
		for (unsigned i = 0; i < stack->depth; i++)
			stack->addresses[i] = sample->user[i] - (i > 0);
	}
	for (unsigned i = 0; i < stack->depth; i++) {
		if (!mappings_find(mappings, stack->addresses[i])) {
			stack->depth = i;
			stack->truncated = false;
		}
	}
}

static const Frame *name_user_frame(StackNamer *namer, SampledProcess *process, uint64_t address)
{
	const Mapping *mapping = mappings_find(process->mappings, address);

	if (mapping->binary)
		return binary_find(mapping->binary, mapping_offset(mapping, address));
	if (!process->jit) {
		program_refresh(&process->program);
		process->jit = jits_add(namer->jits, &process->program, process->tally);
	}
	return jit_frame(process->jit, address);
}

/* Whether the user stack, which has just been named, reaches back to where a thread begins. */
static bool reaches_entry(const StackNamer *namer, const SampledProcess *process)
{
	static const char *const libraries[] = { "libc.", "libc-", "libpthread", "ld-" };
	static const char *const entries[] = { "main",	  "_start",	  "__libc_start", "clone",
					       "__clone", "start_thread", "runtime." };
	const Mapping *outermost =
		mappings_find(process->mappings, namer->user.addresses[namer->user.depth - 1]);
	const char *library = outermost->binary ? binary_name(outermost->binary) : "";

	for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++)
		if (namer->user.depth > 1 && g_str_has_prefix(library, libraries[i]))
			return true;
	for (size_t i = 0; i < G_N_ELEMENTS(entries); i++)
		if (g_str_has_prefix(namer->frames[0]->name, entries[i]))
			return true;
	return false;
}

static void push_user_frames(StackNamer *namer, SampledProcess *process, const Sample *sample)
{
	UserStack *user = &namer->user;

	find_user_stack(sample, process->mappings, user);
	if (user->truncated)
		push(namer, namer->truncated);
	for (unsigned i = user->depth; i-- > 0;)
		push(namer, name_user_frame(namer, process, user->addresses[i]));

	if (user->truncated)
		process->tally->truncated++;
	else if (user->depth > 0 && !reaches_entry(namer, process))
		process->tally->broken++;
}

static void push_kernel_frames(StackNamer *namer, const Sample *sample)
{
	if (sample->kernel_depth == 0 || !namer->kernel)
		return;
	if (!namer->saw_kernel && kernel_symbols_hidden(namer->kernel))
		notes_add(namer->notes, "kernel-symbols",
			  "kernel frames have no names, because /proc/kallsyms hides them; "
			  "lower kernel.kptr_restrict, or run as root");
	namer->saw_kernel = true;
	for (size_t i = MIN(sample->kernel_depth, UNWIND_DEPTH_MAX); i-- > 0;)
		push(namer, kernel_symbols_find(namer->kernel, sample->kernel[i] - (i > 0)));
}

static StackNode *overflow(StackNamer *namer, StackTree *tree, StackNode *thread)
{
	if (!namer->full)
		notes_add(namer->notes, "too-many-stacks",
			  "the stacks reached the limit of %d distinct frames, so new ones were "
			  "counted as [too many stacks]; narrow `threads`, `process` or `duration`",
			  STACK_NODES_MAX);
	namer->full = true;
	return stack_tree_child(tree, thread, namer->too_many);
}

void stack_namer_count(StackNamer *namer, SampledProcess *process, StackNode *thread,
		       const Sample *sample)
{
	StackTree *tree = process->tally->stacks;
	StackNode *node = thread;
	bool full = stack_trees_full();

	namer->depth = 0;
	push_user_frames(namer, process, sample);
	push_kernel_frames(namer, sample);
	if (namer->depth == 0)
		push(namer, namer->unknown);

	for (unsigned i = 0; node && i < namer->depth; i++)
		node = full ? stack_tree_find(tree, node, namer->frames[i])
			    : stack_tree_child(tree, node, namer->frames[i]);
	stack_node_add(node ? node : overflow(namer, tree, thread), 1);
}
