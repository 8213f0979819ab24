#include "util/cgroup.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/error.h"
#include "util/io.h"

/* Killed processes stay in their cgroup until they have freed their memory. */
#define REMOVAL_PATIENCE_NS (10 * NS_PER_S)

struct cgroup {
	char *name, *mount_point;
	/* How much of the name is that of the mount's top. */
	size_t top_length;
	bool v1;
};

static bool list_has(const char *list, const char *word)
{
	g_auto(GStrv) words = g_strsplit(list, ",", -1);

	return word && g_strv_contains((const char *const *)words, word);
}

static GStrv read_lines(pid_t pid, const char *file)
{
	g_autofree char *text = io_read_value("/proc/%d/%s", pid, file);

	return g_strsplit(text ? text : "", "\n", -1);
}

/* A line is "ID:CONTROLLERS:NAME", where v2 lists no controllers. */
static void find_name(Cgroup *cgroup, pid_t pid, const char *controller)
{
	g_auto(GStrv) lines = read_lines(pid, "cgroup");

	for (char **line = lines; *line && !cgroup->v1; line++) {
		g_auto(GStrv) fields = g_strsplit(*line, ":", 3);

		if (g_strv_length(fields) < 3 || (*fields[1] && !list_has(fields[1], controller)))
			continue;
		g_free(cgroup->name);
		cgroup->name = g_strdup(fields[2]);
		cgroup->v1 = *fields[1];
	}
}

/* A line is "ID PARENT DEVICE TOP POINT ... - TYPE SOURCE OPTIONS". Later mounts cover earlier. */
static void find_mount(Cgroup *cgroup, const char *controller)
{
	g_auto(GStrv) lines = read_lines(getpid(), "mountinfo");

	for (char **line = lines; *line; line++) {
		if (!strstr(*line, cgroup->v1 ? " - cgroup " : " - cgroup2 ") ||
		    (cgroup->v1 && !list_has(strrchr(*line, ' ') + 1, controller)))
			continue;

		g_auto(GStrv) fields = g_strsplit(*line, " ", 6);
		g_autofree char *top = g_strcompress(fields[3]);
		size_t length = g_str_equal(top, "/") ? 0 : strlen(top);
		if (strncmp(cgroup->name, top, length) != 0 ||
		    (cgroup->name[length] && cgroup->name[length] != '/'))
			continue;
		g_free(cgroup->mount_point);
		cgroup->mount_point = g_strcompress(fields[4]);
		cgroup->top_length = length;
	}
}

Cgroup *cgroup_of(pid_t pid, const char *controller)
{
	g_autoptr(Cgroup) cgroup = g_new0(Cgroup, 1);

	find_name(cgroup, pid, controller);
	/* A cgroup outside this process's cgroup namespace has a name that starts so. */
	if (!cgroup->name || g_str_has_prefix(cgroup->name, "/.."))
		return NULL;
	find_mount(cgroup, controller);
	if (g_str_has_suffix(cgroup->name, "/" CGROUP_OTHERS))
		cgroup_ascend(cgroup);
	return cgroup->mount_point ? g_steal_pointer(&cgroup) : NULL;
}

void cgroup_free(Cgroup *cgroup)
{
	if (!cgroup)
		return;
	g_free(cgroup->name);
	g_free(cgroup->mount_point);
	g_free(cgroup);
}

const char *cgroup_name(const Cgroup *cgroup)
{
	return cgroup->name;
}

bool cgroup_is_v1(const Cgroup *cgroup)
{
	return cgroup->v1;
}

bool cgroup_ascend(Cgroup *cgroup)
{
	char *slash = strrchr(cgroup->name + cgroup->top_length, '/');

	if (!slash || !slash[1])
		return false;
	slash[slash == cgroup->name] = '\0';
	return true;
}

char *cgroup_path(const Cgroup *cgroup, const char *file)
{
	return g_build_filename(cgroup->mount_point, cgroup->name + cgroup->top_length, file, NULL);
}

char *cgroup_read(const Cgroup *cgroup, const char *file)
{
	g_autofree char *path = cgroup_path(cgroup, file);

	return io_read_value("%s", path);
}

int cgroup_open(const Cgroup *cgroup, const char *file)
{
	g_autofree char *path = cgroup_path(cgroup, file);

	return open(path, O_RDONLY | O_CLOEXEC);
}

bool cgroup_read_count(int fd, const char *key, uint64_t *count)
{
	char text[8192];
	ssize_t size = pread(fd, text, sizeof(text) - 1, 0);
	size_t length = strlen(key);

	text[MAX(size, 0)] = '\0';
	for (const char *line = text; (line = strstr(line, key)); line += length) {
		if ((line == text || line[-1] == '\n') && line[length] == ' ') {
			const char *value = line + length;

			/* In a pressure file, averages come before the count. */
			if (g_str_has_prefix(value, " avg10="))
				value = strstr(value, "total=");
			*count = value ? g_ascii_strtoull(value + strcspn(value, "0123456789"),
							  NULL, 10)
				       : 0;
			return value;
		}
	}
	return false;
}

bool cgroup_read_count_at(const char *dir, const char *file, const char *key, uint64_t *count)
{
	g_autofree char *path = g_build_filename(dir, file, NULL);
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);

	return cgroup_read_count(fd, key, count);
}

bool cgroup_write(const char *dir, const char *file, const char *value, GError **error)
{
	g_autofree char *path = g_build_filename(dir, file, NULL);
	auto_close int fd = open(path, O_WRONLY | O_CLOEXEC);

	return (fd >= 0 && io_write_all(fd, value, strlen(value))) ||
	       fail_errno(error, "cannot write \"%s\" to %s", value, path);
}

static bool remove_tree(const char *path)
{
	if (rmdir(path) == 0 || errno == ENOENT)
		return true;

	g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
	for (const char *name; dir && (name = g_dir_read_name(dir));) {
		g_autofree char *child = g_build_filename(path, name, NULL);

		if (g_file_test(child, G_FILE_TEST_IS_DIR))
			remove_tree(child);
	}
	return rmdir(path) == 0;
}

bool cgroup_remove(const char *dir)
{
	uint64_t deadline_ns = clock_now_ns() + REMOVAL_PATIENCE_NS;

	while (!remove_tree(dir)) {
		if (!cgroup_write(dir, "cgroup.kill", "1", NULL) || clock_now_ns() > deadline_ns)
			return false;
		g_usleep(5000);
	}
	return true;
}
