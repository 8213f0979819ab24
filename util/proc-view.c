#include "util/proc-view.h"

#include <errno.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/io.h"
#include "util/proc.h"

bool proc_view_identity(pid_t pid, pid_t *own_pid, uid_t *uid)
{
	g_autofree char *status = io_read_value("/proc/%d/status", pid);
	g_autofree char *uids = status ? proc_status_field(status, "Uid") : NULL;

	if (!uids)
		return false;

	g_autofree char *pids = proc_status_field(status, "NSpid");
	const char *innermost = pids ? strrchr(pids, '\t') : NULL;

	*own_pid = innermost ? (pid_t)strtol(innermost, NULL, 10) : pid;
	*uid = (uid_t)strtoul(strchrnul(uids, '\t'), NULL, 10);
	return true;
}

int proc_view_open_root(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/root", proc_live_thread(pid));

	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

int proc_view_open(int root_fd, const char *path, int flags)
{
	struct open_how how = { .flags = flags | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };
	int fd = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how));

	/* Linux before 5.6 lacks the call, and some sandboxes forbid it. */
	if (fd < 0 && (errno == ENOSYS || errno == EPERM || errno == EAGAIN))
		fd = openat(root_fd, path + strspn(path, "/"), flags | O_CLOEXEC);
	return fd;
}

char **proc_view_environment(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/environ", proc_live_thread(pid));
	g_autoptr(GString) text = io_read_at(AT_FDCWD, path, 8 << 20, NULL);
	g_autoptr(GStrvBuilder) env = g_strv_builder_new();

	for (size_t at = 0; text && at < text->len; at += strlen(text->str + at) + 1)
		g_strv_builder_add(env, text->str + at);
	return g_strv_builder_end(env);
}
