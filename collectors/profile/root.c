#include "collectors/profile/root.h"

#include "util/io.h"
#include "util/proc-view.h"

Root *root_open(pid_t pid)
{
	Root root = { .fd = proc_view_open_root(pid) };

	return root.fd < 0 ? NULL : g_rc_box_dup(sizeof(root), &root);
}

Root *root_of_host(void)
{
	Root root = { .fd = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC) };

	return g_rc_box_dup(sizeof(root), &root);
}

Root *root_ref(Root *root)
{
	return g_rc_box_acquire(root);
}

static void clear_root(void *root)
{
	close_if_open(&((Root *)root)->fd);
}

void root_unref(Root *root)
{
	if (root)
		g_rc_box_release_full(root, clear_root);
}
