#include "collectors/profile/tally.h"

ProcessTally *tally_new(pid_t pid, char *stem)
{
	ProcessTally *tally = g_new0(ProcessTally, 1);

	tally->pid = pid;
	tally->stem = stem;
	tally->stacks = stack_tree_new();
	return tally;
}

void tally_free(ProcessTally *tally)
{
	stack_tree_free(tally->stacks);
	g_free(tally->stem);
	g_free(tally->command);
	g_free(tally->name);
	g_free(tally);
}

void tally_rebuild(ProcessTally *tally, const StackNode *from, FrameRename *rename, void *data)
{
	G_GNUC_UNUSED g_autoptr(StackTree) old = tally->stacks;

	tally->stacks = stack_tree_new();
	stack_tree_merge(tally->stacks, from, rename, data);
}
