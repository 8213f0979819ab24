#include "runner/process/launcher/tree.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
	pid_t pid, parent;
	bool zombie;
	char name[16];
} Member;

typedef struct {
	Member *members;
	size_t count, room;
} Tree;

static Tree signalled;

static void append(Tree *tree, const Member *member)
{
	if (tree->count == tree->room) {
		size_t room = tree->room * 2 + 64;
		Member *members = reallocarray(tree->members, room, sizeof(*members));

		if (!members)
			return;
		tree->members = members;
		tree->room = room;
	}
	tree->members[tree->count++] = *member;
}

static bool has(const Tree *tree, pid_t pid)
{
	for (size_t i = 0; i < tree->count; i++)
		if (tree->members[i].pid == pid)
			return true;
	return false;
}

static bool read_member(int proc_fd, const char *pid, Member *member)
{
	char text[256];

	if (*pid < '1' || *pid > '9' || strlen(pid) > 16)
		return false;
	stpcpy(stpcpy(text, pid), "/stat");

	int fd = openat(proc_fd, text, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	ssize_t size = read(fd, text, sizeof(text) - 1);
	close(fd);
	text[size > 0 ? size : 0] = '\0';

	/* "PID (NAME) STATE PARENT ...", where the name may hold anything. */
	const char *open = strchr(text, '('), *end = strrchr(text, ')');
	if (!open || !end || end < open || strlen(end) < 5)
		return false;
	*member = (Member){
		.pid = (pid_t)strtol(pid, NULL, 10),
		.parent = (pid_t)strtol(end + 3, NULL, 10),
		.zombie = end[2] == 'Z',
	};
	for (size_t i = 0; i + 1 < sizeof(member->name) && open + 1 + i < end; i++)
		member->name[i] = open[1 + i];
	return true;
}

/* Parents come before their children. The caller frees the members. */
static Tree find_below(pid_t root)
{
	Tree all = { 0 }, below = { 0 };
	DIR *proc = opendir("/proc");
	Member member;

	if (!proc)
		return below;
	for (const struct dirent *entry; (entry = readdir(proc));)
		if (read_member(dirfd(proc), entry->d_name, &member) && member.pid != root)
			append(&all, &member);
	closedir(proc);

	for (size_t done = 0;; root = below.members[done++].pid) {
		for (size_t i = 0; i < all.count; i++)
			if (all.members[i].parent == root)
				append(&below, &all.members[i]);
		if (done == below.count)
			break;
	}
	free(all.members);
	return below;
}

static void deliver(const Member *member, int signal, Delivery *delivery)
{
	int errnum = kill(member->pid, signal) < 0 ? errno : 0;

	delivery->reached += !member->zombie && errnum == 0;
	delivery->refused += !member->zombie && errnum == EPERM;
	/* A stopped process would not act on it. */
	kill(member->pid, SIGCONT);
}

Delivery tree_signal(pid_t root, int signal)
{
	Delivery delivery = { 0 };

	free(signalled.members);
	signalled = find_below(root);
	if (root != getpid())
		deliver(&(Member){ .pid = root }, signal, &delivery);
	for (size_t i = 0; i < signalled.count; i++)
		deliver(&signalled.members[i], signal, &delivery);
	return delivery;
}

void tree_signal_late_children(int signal)
{
	Tree tree = find_below(getpid());

	for (size_t i = 0; i < tree.count; i++) {
		const Member *member = &tree.members[i];

		if (member->parent == getpid() && !has(&signalled, member->pid)) {
			deliver(member, signal, &(Delivery){ 0 });
			append(&signalled, member);
		}
	}
	free(tree.members);
}

unsigned tree_count(char *name, size_t size)
{
	Tree tree = find_below(getpid());
	unsigned count = 0;

	for (size_t i = 0; i < tree.count; i++) {
		if (tree.members[i].zombie)
			continue;
		count++;
		strncpy(name, tree.members[i].name, size - 1);
	}
	free(tree.members);
	return count;
}
