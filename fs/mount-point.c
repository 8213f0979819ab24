#include "fs/mount-point.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "util/error.h"
#include "util/io.h"

#define MOUNTINFO_BYTES_MAX (64 << 20)
#define LINKS_MAX 40

static char *resolve(const char *path, unsigned links)
{
	g_autofree char *real = realpath(path, NULL);

	if (real)
		return g_steal_pointer(&real);

	g_autofree char *absolute = g_canonicalize_filename(path, NULL);
	if (g_str_equal(absolute, "/"))
		return g_steal_pointer(&absolute);

	g_autofree char *parent = g_path_get_dirname(absolute);
	g_autofree char *real_parent = resolve(parent, links);
	g_autofree char *target = links < LINKS_MAX ? g_file_read_link(absolute, NULL) : NULL;
	if (!target)
		return g_build_filename(real_parent, strrchr(absolute, '/'), NULL);

	g_autofree char *followed = g_canonicalize_filename(target, real_parent);
	return resolve(followed, links + 1);
}

char *mount_point_resolve(const char *path)
{
	return resolve(path, 0);
}

dev_t mount_point_parse(const char *mountinfo, const char *dir)
{
	g_auto(GStrv) lines = g_strsplit(mountinfo, "\n", -1);
	dev_t device = 0;

	for (char **line = lines; *line; line++) {
		/* Id, parent, device, root, mount point, and the rest. */
		g_auto(GStrv) fields = g_strsplit(*line, " ", 6);

		if (g_strv_length(fields) < 6 || g_str_has_suffix(fields[4], "\\"))
			continue;

		g_autofree char *point = g_strcompress(fields[4]);
		const char *minor = strchr(fields[2], ':');
		if (!g_str_equal(point, dir))
			continue;
		device = minor && strstr(fields[5], " - fuse.perfmnt ")
				 ? makedev(strtoul(fields[2], NULL, 10),
					   strtoul(minor + 1, NULL, 10))
				 : 0;
	}
	return device;
}

dev_t mount_point_device(const char *dir)
{
	g_autoptr(GString) text =
		io_read_at(AT_FDCWD, "/proc/self/mountinfo", MOUNTINFO_BYTES_MAX, NULL);

	return text ? mount_point_parse(text->str, dir) : 0;
}

/* stat() would be answered from the kernel's cache. */
bool mount_point_is_dead(const char *dir)
{
	struct statvfs st;

	return statvfs(dir, &st) < 0 && (errno == ENOTCONN || errno == ECONNABORTED);
}

bool mount_point_detach(const char *dir, GError **error)
{
	const char *argv[] = { "fusermount3", "-u", "-z", "--", dir, NULL };
	g_autofree char *complaint = NULL;
	int status;

	if (umount2(dir, MNT_DETACH | UMOUNT_NOFOLLOW) == 0)
		return true;
	if (errno != EPERM)
		return fail_errno(error, "cannot unmount %s", dir);
	if (!g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL,
			  &complaint, &status, NULL))
		return fail(error, EPERM, "cannot unmount %s without fusermount3; use sudo", dir);
	return status == 0 ||
	       fail(error, EPERM, "cannot unmount %s: %s", dir, g_strchomp(complaint));
}

static bool check_device(GError **error)
{
	auto_close int fd = open("/dev/fuse", O_RDWR | O_CLOEXEC);

	return fd >= 0 ||
	       fail(error, errno,
		    "cannot open /dev/fuse: %s; \"perfmnt run SPEC\" does the same run without a "
		    "mount",
		    g_strerror(errno));
}

bool mount_point_prepare(const char *dir, GError **error)
{
	struct stat st;

	if (!check_device(error))
		return false;
	while (mount_point_device(dir)) {
		if (!mount_point_is_dead(dir))
			return fail(error, EBUSY,
				    "perfmnt is already mounted on %s; \"perfmnt unmount\" ends it",
				    dir);
		if (!mount_point_detach(dir, error))
			return false;
	}
	if (g_mkdir_with_parents(dir, 0755) < 0 || stat(dir, &st) < 0)
		return fail(error, errno,
			    "cannot create the directory %s: %s; give another, as in \"perfmnt "
			    "mount ~/perfmnt\"",
			    dir, g_strerror(errno));
	if (geteuid() != 0 && access(dir, W_OK) < 0)
		return fail(error, errno,
			    "cannot write to %s; use sudo, or give a directory of your own, as in "
			    "\"perfmnt mount ~/perfmnt\"",
			    dir);
	return true;
}

/* The profile that Ubuntu has from 25.04 on. Only root could ask whether it is loaded. */
static bool apparmor_confines_fusermount(void)
{
	g_autofree char *enabled = io_read_value("/sys/module/apparmor/parameters/enabled");

	return g_strcmp0(enabled, "Y") == 0 && access("/etc/apparmor.d/fusermount3", F_OK) == 0;
}

const char *mount_point_explain_refusal(void)
{
	g_autofree char *helper = g_find_program_in_path("fusermount3");

	if (geteuid() == 0)
		return NULL;
	if (!helper)
		return "without root it takes fusermount3; install the package fuse3";
	if (apparmor_confines_fusermount())
		return "AppArmor's profile /etc/apparmor.d/fusermount3 lets a user mount only in "
		       "some places; choose a directory under your home, /mnt, /media, /tmp or "
		       "$XDG_RUNTIME_DIR, or use sudo";
	return NULL;
}
