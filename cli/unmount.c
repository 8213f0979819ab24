#include "cli/command.h"
#include "fs/mount-point.h"
#include "util/error.h"
#include "util/io.h"

/* Asking through the mount needs no process id, which could be stale or another namespace's. */
static bool end_daemon(const char *dir, GError **error)
{
	auto_close int fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	while (fd >= 0 && ioctl(fd, MOUNT_IOCTL_QUIT) < 0 && errno == EINTR)
		continue;
	if (errno == ECONNABORTED || errno == ENOTCONN)
		return true;
	if (errno == EPERM || errno == EACCES)
		return fail(error, errno,
			    "the mount on %s is another user's; unmount it as the one who mounted "
			    "it, perhaps with sudo",
			    dir);
	return fail_errno(error, "cannot unmount %s", dir);
}

static bool unmount(const char *dir, GError **error)
{
	dev_t device = mount_point_device(dir);

	if (!device)
		return fail(error, EINVAL, "perfmnt is not mounted on %s", dir);
	if (!end_daemon(dir, error))
		return false;
	/* A daemon that had died has left its mount. */
	return mount_point_device(dir) != device || mount_point_detach(dir, error);
}

static int unmount_main(const Command *command, int argc, char **argv)
{
	g_autoptr(GError) error = NULL;

	if (!command_parse(command, NULL, &argc, &argv, 0, 1))
		return STATUS_USAGE;

	g_autofree char *dir = mount_point_resolve(argc > 1 ? argv[1] : MOUNT_POINT_DEFAULT);
	return unmount(dir, &error) ? STATUS_OK : command_fail(STATUS_FAILED, "%s", error->message);
}

const Command unmount_command = {
	.name = "unmount",
	.arguments = "[DIR]",
	.summary = "End live runs as interrupted, and unmount.",
	.main = unmount_main,
};
