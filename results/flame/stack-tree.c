#include "results/flame/stack-tree.h"

#include <math.h>

static int nodes_in_all_trees;

static guint hash_node(const void *key)
{
	const StackNode *node = key;
	uint64_t mixed = ((uint64_t)(uintptr_t)node->parent * 31 + (uintptr_t)node->frame);

	return (guint)(mixed * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static gboolean same_node(const void *left, const void *right)
{
	const StackNode *a = left, *b = right;

	return a->parent == b->parent && a->frame == b->frame;
}

StackTree *stack_tree_new(void)
{
	StackTree *tree = g_new0(StackTree, 1);

	tree->nodes = g_hash_table_new_full(hash_node, same_node, g_free, NULL);
	return tree;
}

void stack_tree_free(StackTree *tree)
{
	if (!tree)
		return;
	g_atomic_int_add(&nodes_in_all_trees, -(int)g_hash_table_size(tree->nodes));
	g_hash_table_unref(tree->nodes);
	g_free(tree);
}

bool stack_trees_full(void)
{
	return g_atomic_int_get(&nodes_in_all_trees) >= STACK_NODES_MAX;
}

StackNode *stack_tree_find(const StackTree *tree, const StackNode *parent, const Frame *frame)
{
	const StackNode key = { .frame = frame, .parent = (StackNode *)parent };

	return g_hash_table_lookup(tree->nodes, &key);
}

StackNode *stack_tree_child(StackTree *tree, StackNode *parent, const Frame *frame)
{
	StackNode *node = stack_tree_find(tree, parent, frame);

	if (node)
		return node;
	node = g_new(StackNode, 1);
	*node = (StackNode){ .frame = frame,
			     .parent = parent,
			     .next_sibling = parent->first_child };
	parent->first_child = node;
	g_hash_table_add(tree->nodes, node);
	g_atomic_int_inc(&nodes_in_all_trees);
	return node;
}

void stack_node_add(StackNode *node, double samples)
{
	node->self += samples;
	for (; node; node = node->parent)
		node->total += samples;
}

static int by_name(const void *a, const void *b)
{
	return frame_compare((*(StackNode *const *)a)->frame, (*(StackNode *const *)b)->frame);
}

GPtrArray *stack_node_children(const StackNode *node)
{
	GPtrArray *children = g_ptr_array_new();

	for (StackNode *child = node->first_child; child; child = child->next_sibling)
		g_ptr_array_add(children, child);
	g_ptr_array_sort(children, by_name);
	return children;
}

static void merge_node(StackTree *tree, StackNode *to, const StackNode *from, FrameRename *rename,
		       void *data)
{
	to->self += from->self;
	to->total += from->total;
	for (const StackNode *child = from->first_child; child; child = child->next_sibling) {
		const Frame *frame = rename ? rename(child->frame, data) : child->frame;

		merge_node(tree, stack_tree_child(tree, to, frame), child, rename, data);
	}
}

void stack_tree_merge_at(StackTree *tree, StackNode *to, const StackNode *from, FrameRename *rename,
			 void *data)
{
	merge_node(tree, to, from, rename, data);
	for (StackNode *caller = to->parent; caller; caller = caller->parent)
		caller->total += from->total;
}

void stack_tree_merge(StackTree *tree, const StackNode *from, FrameRename *rename, void *data)
{
	stack_tree_merge_at(tree, &tree->root, from, rename, data);
}

void stack_count_append(GString *out, double count)
{
	char text[G_ASCII_DTOSTR_BUF_SIZE];

	g_string_append(out, g_ascii_formatd(text, sizeof(text),
					     count == floor(count) ? "%.0f" : "%.10g", count));
}
