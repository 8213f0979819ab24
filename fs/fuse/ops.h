/* Turns the kernel's requests into calls on nodes. The session's user data is the DaemonState. */
#pragma once
#include <fuse_lowlevel.h>

extern const struct fuse_lowlevel_ops tree_ops;
