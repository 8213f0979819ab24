/* Where perfmnt is mounted, as the kernel sees it. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <sys/ioctl.h>
#include <sys/types.h>

#define MOUNT_POINT_DEFAULT "/perfmnt"
/* On the mount's top directory: ends the daemon, and fails with ECONNABORTED once it has gone. */
#define MOUNT_IOCTL_QUIT _IO('P', 0xf0)

/* Absolute and without links, even where a dead mount lies. The caller frees it. */
char *mount_point_resolve(const char *path);
/* From the text of a mountinfo file: the device of the top mount on @dir if it is ours, else 0. */
dev_t mount_point_parse(const char *mountinfo, const char *dir);
/* The same for this process. */
dev_t mount_point_device(const char *dir);
/* Whether the daemon of the mount on @dir has gone. */
bool mount_point_is_dead(const char *dir);
/* Takes the mount out of the tree. What is open in it goes on working. */
bool mount_point_detach(const char *dir, GError **error);
/* The likely reason, with the way out, why this user's mount was refused. Or NULL. */
const char *mount_point_explain_refusal(void);
/* Creates @dir or clears it of dead mounts, and checks that it can be mounted on. */
bool mount_point_prepare(const char *dir, GError **error);
