#include "runner/addons/recording-dir.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runner/kept-files.h"
#include "util/error.h"
#include "util/io.h"
#include "util/proc-view.h"

#define DEFAULT_LEAST_WAIT_US 1000

static void enable_event(GString *xml, const char *type, const char *setting, const char *value)
{
	g_string_append_printf(xml,
			       "<event name='jdk.%s'><setting name='enabled'>true</setting>"
			       "<setting name='stackTrace'>true</setting>"
			       "<setting name='%s'>%s</setting></event>\n",
			       type, setting, value);
}

static bool write_settings(int dir_fd, JfrEvent event, const ProfileOptions *options,
			   GError **error)
{
	g_autoptr(GString) xml = g_string_new("<configuration version='2.0'>\n");
	uint64_t frequency = options->frequency, period = options->period;
	char value[32];

	enable_event(xml, "JVMInformation", "period", "beginChunk");
	if (event == JFR_CPU) {
		g_snprintf(value, sizeof(value), "%" PRIu64 " ms",
			   (1000 + frequency / 2) / frequency);
		enable_event(xml, "ExecutionSample", "period", value);
	} else if (event == JFR_ALLOC) {
		g_snprintf(value, sizeof(value), "%" PRIu64 "/s", frequency);
		enable_event(xml, "ObjectAllocationSample", "throttle", value);
	} else {
		g_snprintf(value, sizeof(value), "%" PRIu64 " us",
			   period ? period : DEFAULT_LEAST_WAIT_US);
		enable_event(xml, "JavaMonitorEnter", "threshold", value);
		enable_event(xml, "ThreadPark", "threshold", value);
	}
	g_string_append(xml, "</configuration>\n");
	return io_write_at(dir_fd, "settings.jfc", xml->str, xml->len, error);
}

/* Not in TMPDIR: a JVM's options have no escapes. */
RecordingDir *recording_dir_new(pid_t pid, uid_t uid, JfrEvent event, const ProfileOptions *options,
				GError **error)
{
	auto_close int root_fd = proc_view_open_root(pid);
	g_autofree char *id = g_uuid_string_random();
	char *path = g_strconcat("/tmp/perfmnt-", id, NULL);
	g_autoptr(RecordingDir) dir = g_new(RecordingDir, 1);

	*dir = (RecordingDir){ path, strrchr(path, '/') + 1,
			       proc_view_open(root_fd, "/tmp", O_PATH | O_DIRECTORY), -1 };
	if (dir->tmp_fd >= 0 && mkdirat(dir->tmp_fd, dir->name, 0700) == 0)
		dir->fd = openat(dir->tmp_fd, dir->name,
				 O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (dir->fd < 0) {
		fail_errno(error, "cannot make a directory in /tmp for the recording");
		return NULL;
	}
	if (!write_settings(dir->fd, event, options, error))
		return NULL;
	if (uid != geteuid() &&
	    (fchownat(dir->fd, "settings.jfc", uid, (gid_t)-1, AT_SYMLINK_NOFOLLOW) < 0 ||
	     fchown(dir->fd, uid, (gid_t)-1) < 0)) {
		fail(error, EPERM, "it belongs to user %u; run as that user", uid);
		return NULL;
	}
	return g_steal_pointer(&dir);
}

void recording_dir_free(RecordingDir *dir)
{
	if (dir->fd >= 0)
		kept_files_remove_tree(dir->tmp_fd, dir->name);
	close_if_open(&dir->fd);
	close_if_open(&dir->tmp_fd);
	g_free(dir->path);
	g_free(dir);
}

GDir *recording_dir_list(const RecordingDir *dir)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", dir->fd);

	return g_dir_open(path, 0, NULL);
}

char *recording_dir_find(const RecordingDir *dir, const char *prefix)
{
	g_autoptr(GDir) files = recording_dir_list(dir);
	struct stat status;

	for (const char *name; files && (name = g_dir_read_name(files));)
		if (g_str_has_prefix(name, prefix) &&
		    fstatat(dir->fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
		    S_ISREG(status.st_mode) && status.st_size > 0)
			return g_strdup(name);
	return NULL;
}
