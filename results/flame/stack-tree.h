/* Samples by call stack. Equal stacks, and equal beginnings of stacks, are stored once. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "results/flame/frame.h"

/* Whoever fills a tree keeps to these: what walks it recurses. The second counts all trees. */
#define STACK_DEPTH_MAX 4096
#define STACK_NODES_MAX 4000000

typedef struct stack_node StackNode;

struct stack_node {
	/* Both are NULL at the root. */
	const Frame *frame;
	StackNode *parent;
	StackNode *first_child, *next_sibling;
	/* The samples that end here, and those that end here or below. */
	double self, total;
};

typedef struct {
	StackNode root;
	GHashTable *nodes;
	/* Some count has a fraction, so the counts are weights and not numbers of samples. */
	bool fractional;
} StackTree;

StackTree *stack_tree_new(void);
/* Accepts NULL. */
void stack_tree_free(StackTree *tree);
/* Whether all trees together have reached STACK_NODES_MAX. */
bool stack_trees_full(void);

/* NULL if there is none. */
StackNode *stack_tree_find(const StackTree *tree, const StackNode *parent, const Frame *frame);
/* Creates it if there is none. */
StackNode *stack_tree_child(StackTree *tree, StackNode *parent, const Frame *frame);
/* Counts samples that end at @node. */
void stack_node_add(StackNode *node, double samples);
/* A new array of borrowed StackNode, in the order of their names. */
GPtrArray *stack_node_children(const StackNode *node);

typedef const Frame *FrameRename(const Frame *frame, void *data);

/* Adds the stacks that are below @from, a node of another tree. @rename may be NULL. */
void stack_tree_merge(StackTree *tree, const StackNode *from, FrameRename *rename, void *data);
/* The same, below @to, a node of @tree. */
void stack_tree_merge_at(StackTree *tree, StackNode *to, const StackNode *from, FrameRename *rename,
			 void *data);
/* A whole count in full, and another with ten digits. */
void stack_count_append(GString *out, double count);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(StackTree, stack_tree_free)
