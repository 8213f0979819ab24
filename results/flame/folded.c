#include "results/flame/folded.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "util/error.h"

#define EXAMPLE "a line is like \"main;work 12\""
/* Input in which more lines than this, and most of them, are no stacks is of another format. */
#define STRAY_LINES_MAX 20

/* How many lines of one kind there are, and the number of the first. */
typedef struct {
	uint64_t count, first;
} LineCount;

typedef struct {
	StackTree *tree;
	/*
	 * "main;worker 7 12" has two counts if every line has, and one otherwise. Until a line has
	 * only one, the stacks are kept both ways, and @tree is left alone. Then these are NULL.
	 */
	StackTree *first_counts, *second_counts, *last_counts;
	/* From a frame's text, as it was read, to its Frame. */
	GHashTable *frames;
	LineCount stray, one_number, two_numbers;
} FoldedParser;

static void count_line(LineCount *lines, const Line *line)
{
	if (lines->count++ == 0)
		lines->first = line->number;
}

static const Frame *look_up(FoldedParser *parser, const char *text)
{
	const Frame *frame = g_hash_table_lookup(parser->frames, text);

	if (!frame) {
		frame = frame_parse(text);
		g_hash_table_insert(parser->frames, g_strdup(text), (void *)frame);
	}
	return frame;
}

/* The stack is the first @length bytes of @text. */
static bool add_stack(FoldedParser *parser, StackTree *tree, const char *text, size_t length,
		      double count, GError **error)
{
	g_autofree char *stack = g_strndup(text, length);
	StackNode *node = &tree->root;
	char *rest = stack;

	if (count == 0)
		return true;
	if (count > FOLDED_TOTAL_MAX - node->total)
		return fail(error, EFBIG, "the counts add up to more than the limit of 2^53");
	if (stack_trees_full())
		return fail(error, EFBIG,
			    "the stacks have more than the limit of %d distinct frames",
			    STACK_NODES_MAX);
	for (unsigned depth = 0; rest; depth++) {
		if (depth == STACK_DEPTH_MAX)
			return fail(error, EFBIG, "the stack is deeper than the limit of %d frames",
				    STACK_DEPTH_MAX);
		node = stack_tree_child(tree, node, look_up(parser, strsep(&rest, ";")));
	}
	stack_node_add(node, count);
	tree->fractional |= count != floor(count);
	return true;
}

/* Where the last word of the first @length bytes of @text starts. */
static size_t last_word(const char *text, size_t length)
{
	while (length > 0 && !g_ascii_isspace(text[length - 1]))
		length--;
	return length;
}

/* If a count ends the first *@length bytes of @text and follows a word, shortens them by it. */
static bool take_count(const char *text, size_t *length, double *count)
{
	size_t start = last_word(text, *length);
	const char *word = text + start;
	char *end;

	if (start == 0 || !g_ascii_isdigit(word[*word == '.']) ||
	    strspn(word, "0123456789.eE+-") != *length - start)
		return false;
	*count = g_ascii_strtod(word, &end);
	if (end != text + *length)
		return false;
	for (*length = start; *length > 0 && g_ascii_isspace(text[*length - 1]);)
		--*length;
	return true;
}

/* A thread's name may start with "#" too, but then frames follow it. */
static bool is_comment(const char *text)
{
	return *text == '#' && (g_ascii_isspace(text[strspn(text, "#")]) || !strchr(text, ';'));
}

/* A stack whose count is 1,5 or -3 is no stray line: without it the shares would be wrong. */
static bool skip_line(FoldedParser *parser, const Line *line, GError **error)
{
	const char *word = line->text + last_word(line->text, line->length);

	if (strchr(line->text, ';') && g_ascii_isdigit(word[*word == '-']) &&
	    !word[strspn(word, "0123456789.,'-")])
		return fail(error, EINVAL,
			    "\"%.40s\" is not a count; write one number, such as 1234 or 12.5, "
			    "with no sign or comma",
			    word);
	count_line(&parser->stray, line);
	return true;
}

static void merge_counts(StackTree *tree, const StackTree *from)
{
	stack_tree_merge(tree, &from->root, NULL, NULL);
	tree->fractional |= from->fractional;
}

static void drop_undecided(FoldedParser *parser)
{
	g_clear_pointer(&parser->first_counts, stack_tree_free);
	g_clear_pointer(&parser->second_counts, stack_tree_free);
	g_clear_pointer(&parser->last_counts, stack_tree_free);
}

static bool read_line(FoldedParser *parser, const Line *line, GError **error)
{
	const char *text = line->text;
	size_t length = line->length;
	double count, first_count;

	if (line->too_long)
		return fail(error, EFBIG, "the line is longer than the limit of %d bytes",
			    FOLDED_LINE_MAX);
	if (memchr(text, '\0', length))
		return fail(error, EINVAL, "this is binary data, not folded stacks");
	if (is_comment(text))
		return true;
	/* "Samples: 30" ends in a number too. */
	if (!take_count(text, &length, &count) ||
	    (!strchr(text, ';') && strchr(":=", text[length - 1])))
		return skip_line(parser, line, error);

	size_t shorter = length;
	bool has_two = take_count(text, &shorter, &first_count);
	count_line(has_two ? &parser->two_numbers : &parser->one_number, line);
	if (parser->last_counts && has_two)
		return add_stack(parser, parser->first_counts, text, shorter, first_count, error) &&
		       add_stack(parser, parser->second_counts, text, shorter, count, error) &&
		       add_stack(parser, parser->last_counts, text, length, count, error);
	if (parser->last_counts) {
		merge_counts(parser->tree, parser->last_counts);
		drop_undecided(parser);
	}
	return add_stack(parser, parser->tree, text, length, count, error);
}

static bool read_lines(FoldedParser *parser, Reader *reader, GError **error)
{
	Line line;

	if (!reader_check_plain(reader, error))
		return false;
	reader_set_line_max(reader, FOLDED_LINE_MAX);
	while (reader_next_line(reader, &line)) {
		if (!read_line(parser, &line, error)) {
			g_prefix_error(error, "line %" PRIu64 ": ", line.number);
			return false;
		}
	}

	uint64_t stacks = parser->one_number.count + parser->two_numbers.count;
	if (parser->stray.count > (stacks ? MAX(stacks, STRAY_LINES_MAX) : 0))
		return fail(error, EINVAL,
			    "line %" PRIu64 ": no count at the end, as on most lines; " EXAMPLE
			    ", and the text of perf script must be folded first",
			    parser->stray.first);
	return reader_check_end(reader, error);
}

static void add_warnings(const FoldedParser *parser, GPtrArray *warnings)
{
	const LineCount *stray = &parser->stray, *one = &parser->one_number,
			*two = &parser->two_numbers;

	if (stray->count > 0)
		g_ptr_array_add(warnings,
				g_strdup_printf("skipped %" PRIu64 " %s, first line %" PRIu64
						"; " EXAMPLE,
						stray->count,
						stray->count == 1 ? "line that is no stack"
								  : "lines that are no stacks",
						stray->first));
	if (one->count > 0 && two->count > 0)
		g_ptr_array_add(warnings,
				g_strdup_printf("line %" PRIu64
						" ends in two numbers but line %" PRIu64
						" in one, so the first of two is read as part of a "
						"name; for a diff, give every line two counts",
						two->first, one->first));
}

bool folded_read(StackTree *tree, StackTree **baseline, Reader *reader, GPtrArray *warnings,
		 GError **error)
{
	g_autoptr(GHashTable) frames = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	FoldedParser parser = { .tree = tree, .frames = frames };

	if (baseline) {
		parser.first_counts = stack_tree_new();
		parser.second_counts = stack_tree_new();
		parser.last_counts = stack_tree_new();
	}

	bool ok = read_lines(&parser, reader, error);
	if (ok && baseline && parser.last_counts && parser.two_numbers.count > 0) {
		merge_counts(tree, parser.second_counts);
		*baseline = g_steal_pointer(&parser.first_counts);
	}
	drop_undecided(&parser);
	if (ok && tree->root.total > FOLDED_TOTAL_MAX)
		return fail(error, EFBIG, "the counts add up to more than the limit of 2^53");
	if (ok && warnings)
		add_warnings(&parser, warnings);
	return ok;
}

/* Changes a name only where the line would otherwise be read as something else. */
static void write_line(const GString *stack, double count, FILE *file)
{
	g_autoptr(GString) line = g_string_new(stack->str);
	size_t length = stack->len;
	double number;

	/* The 7 of a last frame "worker 7" would pass for the first of two counts. */
	if (take_count(stack->str, &length, &number))
		line->str[last_word(stack->str, stack->len) - 1] = '_';
	if (!strchr(stack->str, ';') && strchr(":=", stack->str[stack->len - 1]))
		g_string_append_c(line, '_');
	stack_count_append(g_string_append_c(line, ' '), count);
	fprintf(file, "%s%s\n", is_comment(line->str) ? "_" : "", line->str);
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
