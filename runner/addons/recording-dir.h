/* A directory in the /tmp of one or more JVMs, for JFR's settings and their recordings. */
#pragma once
#include "collectors/jvm/jfr-print.h"
#include "collectors/profile/options.h"

typedef struct {
	/* As the JVMs see it. */
	char *path;
	/* The last part of @path, which also names their recordings. */
	const char *name;
	int tmp_fd, fd;
} RecordingDir;

/* Makes one in the /tmp that @pid sees, for user @uid, with settings.jfc in it. NULL on error. */
RecordingDir *recording_dir_new(pid_t pid, uid_t uid, JfrEvent event, const ProfileOptions *options,
				GError **error);
/* Removes it, with all that is in it. */
void recording_dir_free(RecordingDir *dir);
/* NULL on error. */
GDir *recording_dir_list(const RecordingDir *dir);
/* The name of a file that starts with @prefix and is not empty, or NULL. */
char *recording_dir_find(const RecordingDir *dir, const char *prefix);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RecordingDir, recording_dir_free)
