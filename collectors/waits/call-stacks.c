/*
 * A site is named by the innermost function that is the user's, and by the call that this made
 * into the system's libraries, as in "fsync < save_index".
 */
#include "collectors/waits/call-stacks.h"

#include <string.h>

#include "results/flame/diff.h"

/* A sample needs no more frames than it takes to get out of a runtime's own. */
#define SAMPLE_DEPTH_MAX 32
#define INTERPRETED "[interpreted Java]"

typedef struct {
	/* The outermost node of each stack stands for its mode. */
	const StackNode *innermost;
	enum sample_mode mode;
	bool of_wait, of_jvm;
} CallStack;

struct call_stacks {
	Processes *processes;
	Jits *jits;
	StackTree *tree;
	/* Of CallStack, from SITE_FIRST_NAMED on; and from an innermost node to its site. */
	GArray *stacks;
	GHashTable *sites;
	/* From a Frame of a system's library to that library's Binary. */
	GHashTable *libraries;
	UserStack unwound;
};

static const char *const mode_names[MODE_COUNT + 1] = {
	[MODE_USER] = "user",	  [MODE_SYSCALL] = "kernel", [MODE_PAGE_FAULT] = "page faults",
	[MODE_EXEC] = "exec",	  [MODE_EXIT] = "exit",	     [MODE_KERNEL] = "kernel",
	[MODE_COUNT] = "waiting",
};

static bool has_any_prefix(const char *text, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (g_str_has_prefix(text, *prefixes))
			return true;
	return false;
}

static bool is_system_library(const char *name)
{
	static const char *const libraries[] = { "libc.so", "libc-",	"ld-",	      "libpthread",
						 "librt",   "libdl",	"libm.",      "libstdc++",
						 "libc++",  "libgcc_s", "libgomp",    "[vdso",
						 "libjvm",  "libjava.", "libjli.",    "libnio.",
						 "libnet.", "libzip.",	"libjimage.", "libj9",
						 NULL };

	return has_any_prefix(name, libraries);
}

/* A language's own library, where that is compiled into the program. */
static bool is_standard_function(const char *name)
{
	static const char *const packages[] = { "java.",    "javax.",	"jdk.",	     "sun.",
						"com.sun.", "java/",	"jdk/",	     "sun/",
						"std::",    "core::",	"alloc::",   "runtime.",
						"runtime/", "syscall.", "internal/", "os.",
						NULL };

	return has_any_prefix(name, packages);
}

CallStacks *call_stacks_new(Processes *processes, Jits *jits)
{
	CallStacks *stacks = g_new0(CallStacks, 1);

	stacks->processes = processes;
	stacks->jits = jits;
	stacks->tree = stack_tree_new();
	stacks->stacks = g_array_new(FALSE, FALSE, sizeof(CallStack));
	stacks->sites = g_hash_table_new(NULL, NULL);
	stacks->libraries = g_hash_table_new(NULL, NULL);
	return stacks;
}

void call_stacks_free(CallStacks *stacks)
{
	if (!stacks)
		return;
	stack_tree_free(stacks->tree);
	g_array_unref(stacks->stacks);
	g_hash_table_unref(stacks->sites);
	g_hash_table_unref(stacks->libraries);
	g_free(stacks);
}

/* NULL if there is no code at @address. Sets @is_users if it is surely the user's. */
static const Frame *find_frame(CallStacks *stacks, SampledProcess *process, uint64_t address,
			       bool *is_users)
{
	const Mapping *mapping = mappings_find(process->mappings, address);

	if (!mapping)
		return NULL;
	if (!mapping->binary) {
		if (!process->jit) {
			program_refresh(&process->program);
			process->jit = jits_add(stacks->jits, &process->program, NULL);
		}
		return jit_frame(process->jit, address);
	}

	const Frame *frame = binary_find(mapping->binary, mapping_offset(mapping, address));
	const char *file = binary_name(mapping->binary);

	if (is_system_library(file))
		g_hash_table_insert(stacks->libraries, (void *)frame, mapping->binary);
	else
		*is_users = !is_standard_function(frame->name);
	/* A stripped program must match its other build, which has another name. */
	return *is_users && frame->kind == FRAME_UNRESOLVED && !strstr(file, ".so")
		       ? frame_note("no symbols")
		       : frame;
}

/* A wait has the mode MODE_COUNT. */
static uint32_t add(CallStacks *stacks, pid_t pid, enum sample_mode mode, const UserState *state)
{
	SampledProcess *process = processes_find(stacks->processes, pid);
	const Frame *frames[UNWIND_DEPTH_MAX];
	bool of_wait = mode == MODE_COUNT;
	unsigned depth = 0;

	stacks->unwound.depth = 0;
	if (process && !process->launching && state->registers && !stack_trees_full())
		unwind_stack(state, process->mappings, &stacks->unwound);
	for (bool enough = false; !enough && depth < stacks->unwound.depth; depth++) {
		bool is_users = false;

		frames[depth] =
			find_frame(stacks, process, stacks->unwound.addresses[depth], &is_users);
		if (!frames[depth])
			break;
		enough = !of_wait && (is_users || depth + 1 == SAMPLE_DEPTH_MAX);
	}

	StackNode *node =
		stack_tree_child(stacks->tree, &stacks->tree->root, frame_note(mode_names[mode]));
	while (depth > 0)
		node = stack_tree_child(stacks->tree, node, frames[--depth]);

	uint32_t site = GPOINTER_TO_UINT(g_hash_table_lookup(stacks->sites, node));
	if (!site) {
		CallStack stack = { node, of_wait ? MODE_USER : mode, of_wait,
				    process && process->program.runtime == RUNTIME_HOTSPOT };

		site = SITE_FIRST_NAMED + stacks->stacks->len;
		g_array_append_val(stacks->stacks, stack);
		g_hash_table_insert(stacks->sites, node, GUINT_TO_POINTER(site));
	}
	return site;
}

uint32_t call_stacks_add_wait(CallStacks *stacks, pid_t pid, const UserState *state)
{
	return add(stacks, pid, MODE_COUNT, state);
}

uint32_t call_stacks_add_sample(CallStacks *stacks, pid_t pid, enum sample_mode mode,
				const UserState *state)
{
	return add(stacks, pid, mode, state);
}

/* The two outermost nodes are the tree's root and the mode. */
static bool is_frame(const StackNode *node)
{
	return node->parent->parent;
}

/* HotSpot's interpreter and adapters, which come and go as methods are compiled. */
static bool is_stub(const CallStack *stack, const StackNode *node)
{
	const Frame *frame = jit_resolve(node->frame);

	return stack->of_jvm && frame != node->frame &&
	       (!strchr(frame->name, '.') || strchr(frame->name, ' '));
}

static bool is_users(const CallStacks *stacks, const CallStack *stack, const StackNode *node)
{
	return !is_stub(stack, node) && !g_hash_table_contains(stacks->libraries, node->frame) &&
	       !is_standard_function(jit_resolve(node->frame)->name);
}

/* Without the prefixes of glibc's internal aliases. */
static const char *public_name(const Frame *frame)
{
	const char *name = frame_across_builds(frame)->name;

	name += g_str_has_prefix(name, "__GI_") ? strlen("__GI_") : 0;
	name += strspn(name, "_");
	return name + (g_str_has_prefix(name, "libc_") ? strlen("libc_") : 0);
}

/* Appends the call that the user's code made into the system's, and that code. */
static void append_functions(const CallStacks *stacks, const CallStack *stack, GString *out)
{
	const Binary *library = g_hash_table_lookup(stacks->libraries, stack->innermost->frame);
	/* The outermost of the system's frames so far; and what to show if no user's frame comes.
	 */
	const Frame *call = NULL, *shown = NULL;
	const char *caller = NULL;
	bool in_first_library = true;

	for (const StackNode *node = stack->innermost; is_frame(node); node = node->parent) {
		const Frame *frame = jit_resolve(node->frame);

		if (stack->of_jvm && !caller && strcmp(frame->name, "Interpreter") == 0) {
			caller = INTERPRETED;
			shown = call;
			call = call ? call : frame_parse(INTERPRETED);
		}
		if (is_stub(stack, node))
			continue;
		if (is_users(stacks, stack, node)) {
			caller = frame_across_builds(frame)->name;
			shown = call;
			break;
		}
		if (!call || frame->kind != FRAME_UNRESOLVED)
			call = frame;
		in_first_library &= g_hash_table_lookup(stacks->libraries, node->frame) == library;
		if (!caller && (in_first_library || !shown))
			shown = call;
	}
	if (!caller && library && g_str_has_prefix(binary_name(library), "ld-"))
		g_string_append(out, "[dynamic linker]");
	else if (shown)
		g_string_append(out, public_name(shown));
	if (caller)
		g_string_append_printf(out, "%s%s", shown ? " < " : "", caller);
}

static const char *name_function(const CallStacks *stacks, const CallStack *stack)
{
	g_autoptr(GString) text = g_string_new(NULL);

	if (stack->mode != MODE_USER)
		g_string_printf(text, "[%s] ", mode_names[stack->mode]);
	append_functions(stacks, stack, text);
	return g_intern_string(text->len ? g_strchomp(text->str) : "[unknown]");
}

/*
 * From the first compiled frame outwards only the user's frames count, as inlining changes the
 * others, and the walk through them can end early.
 */
static void describe_wait(const CallStacks *stacks, const CallStack *stack, CallSite *site)
{
	g_autoptr(GString) signature = g_string_new(NULL);
	bool is_native = true;

	for (const StackNode *node = stack->innermost; is_frame(node); node = node->parent) {
		const Frame *frame = jit_resolve(node->frame);

		site->is_idle |= g_str_has_prefix(frame->name, "epoll_") ||
				 g_str_has_suffix(frame->name, "ThreadPoolExecutor.getTask") ||
				 g_str_has_suffix(frame->name, "ForkJoinPool.awaitWork");
		is_native &= frame == node->frame;
		if (is_native || is_users(stacks, stack, node))
			g_string_append_printf(signature, "%p", (const void *)frame);
	}
	if (signature->len > 0) {
		g_autofree char *digest =
			g_compute_checksum_for_string(G_CHECKSUM_MD5, signature->str, -1);

		site->signature = g_intern_string(digest);
	}
}

void call_stacks_name(const CallStacks *stacks, Timeline *timeline)
{
	for (unsigned i = 0; i < stacks->stacks->len; i++) {
		const CallStack *stack = &g_array_index(stacks->stacks, CallStack, i);
		CallSite site = { .function = name_function(stacks, stack) };

		if (stack->of_wait)
			describe_wait(stacks, stack, &site);
		g_array_append_val(timeline->sites, site);
	}
}

static StackNode *copy_callers(const StackNode *from, StackTree *tree, StackNode *node)
{
	return is_frame(from) ? stack_tree_child(tree, copy_callers(from->parent, tree, node),
						 jit_resolve(from->frame))
			      : node;
}

StackNode *call_stacks_copy(const CallStacks *stacks, uint32_t site, StackTree *tree,
			    StackNode *node)
{
	if (site < SITE_FIRST_NAMED)
		return node;
	return copy_callers(
		g_array_index(stacks->stacks, CallStack, site - SITE_FIRST_NAMED).innermost, tree,
		node);
}
