#include "results/flame/folded.h"

#include <inttypes.h>
#include <string.h>

#include "util/error.h"

typedef struct {
	StackTree *tree;
	/* From a frame's text, as it was read, to its Frame. */
	GHashTable *frames;
	unsigned long line_number;
} Reader;

static const Frame *look_up(Reader *reader, const char *text)
{
	const Frame *frame = g_hash_table_lookup(reader->frames, text);

	if (!frame) {
		frame = frame_parse(text);
		g_hash_table_insert(reader->frames, g_strdup(text), (void *)frame);
	}
	return frame;
}

static bool add_stack(Reader *reader, char *stack, uint64_t samples, GError **error)
{
	StackNode *node = &reader->tree->root;

	if (samples > FOLDED_TOTAL_MAX - node->total)
		return fail(error, EFBIG, "the counts add up to more than the limit of 2^53");
	if (stack_trees_full())
		return fail(error, EFBIG,
			    "the stacks have more than the limit of %d distinct frames",
			    STACK_NODES_MAX);
	for (unsigned depth = 0; stack; depth++) {
		char *end = strchr(stack, ';');

		if (depth == STACK_DEPTH_MAX)
			return fail(error, EFBIG, "the stack is deeper than the limit of %d frames",
				    STACK_DEPTH_MAX);
		if (end)
			*end++ = '\0';
		node = stack_tree_child(reader->tree, node, look_up(reader, stack));
		stack = end;
	}
	stack_node_add(node, samples);
	return true;
}

static bool read_line(Reader *reader, char *line, size_t length, GError **error)
{
	reader->line_number++;
	if (memchr(line, '\0', length))
		return fail(error, EINVAL, "this is binary data, not folded stacks");
	while (length > 0 && g_ascii_isspace(line[length - 1]))
		length--;
	line[length] = '\0';
	if (length == 0)
		return true;

	char *count = line + length;
	while (count > line && g_ascii_isdigit(count[-1]))
		count--;
	if (!*count || count - line < 2 || !g_ascii_isspace(count[-1]))
		return *line == '#' ||
		       fail(error, EINVAL,
			    "no whole count at the end; a line is like \"main;work 12\"");
	count[-1] = '\0';

	uint64_t samples = g_ascii_strtoull(count, NULL, 10);
	return samples == 0 || add_stack(reader, line, samples, error);
}

/* Reads the complete lines of @text, and leaves the rest there. */
static bool read_lines(Reader *reader, GString *text, GError **error)
{
	char *line = text->str, *limit = text->str + text->len;

	for (char *end; (end = memchr(line, '\n', limit - line)); line = end + 1)
		if (!read_line(reader, line, end - line, error))
			return false;
	g_string_erase(text, 0, line - text->str);
	if (text->len <= FOLDED_LINE_MAX)
		return true;
	reader->line_number++;
	return fail(error, EFBIG, "the line is longer than the limit of %d bytes", FOLDED_LINE_MAX);
}

bool folded_read(StackTree *tree, FILE *file, const char *label, GError **error)
{
	g_autoptr(GHashTable) frames = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GString) text = g_string_new(NULL);
	Reader reader = { .tree = tree, .frames = frames };
	char chunk[65536];
	bool ok = true;

	for (size_t size; ok && (size = fread(chunk, 1, sizeof(chunk), file)) > 0;)
		ok = read_lines(&reader, g_string_append_len(text, chunk, (gssize)size), error);
	if (ferror(file) && ok)
		return fail_errno(error, "cannot read %s", label);
	if (ok && read_line(&reader, text->str, text->len, error))
		return true;
	g_prefix_error(error, "%s: line %lu: ", label, reader.line_number);
	return false;
}

static void write_line(const GString *stack, uint64_t samples, FILE *file)
{
	size_t end = stack->len;

	while (end > 0 && (g_ascii_isdigit(stack->str[end - 1]) || stack->str[end - 1] == '.'))
		end--;
	/* flamegraph.pl would take the 7 of a last frame "worker 7" for a second count. */
	if (end > 0 && end < stack->len && stack->str[end - 1] == ' ')
		fprintf(file, "%.*s_%s", (int)end - 1, stack->str, stack->str + end);
	else
		fputs(stack->str, file);
	fprintf(file, " %" PRIu64 "\n", samples);
}

static void write_below(const StackNode *node, GString *stack, FILE *file)
{
	g_autoptr(GPtrArray) children = stack_node_children(node);
	size_t length = stack->len;

	for (unsigned i = 0; i < children->len; i++) {
		const StackNode *child = children->pdata[i];

		if (length > 0)
			g_string_append_c(stack, ';');
		g_string_append(stack, child->frame->name);
		g_string_append(stack, frame_suffix(child->frame));
		if (child->self > 0)
			write_line(stack, child->self, file);
		write_below(child, stack, file);
		g_string_truncate(stack, length);
	}
}

void folded_write(const StackTree *tree, FILE *file)
{
	g_autoptr(GString) stack = g_string_new(NULL);

	write_below(&tree->root, stack, file);
}
