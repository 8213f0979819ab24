#include "collectors/profile/program.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/io.h"
#include "util/proc-view.h"
#include "util/proc.h"

/* Files are stamped by a clock that is up to a tick behind. */
#define FILE_CLOCK_LAG_NS (20 * (int64_t)NS_PER_MS)

static Root *root_new(int fd)
{
	return g_rc_box_dup(sizeof(Root), &(Root){ fd });
}

Root *root_of_host(void)
{
	return root_new(open("/", O_PATH | O_DIRECTORY | O_CLOEXEC));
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

void program_refresh(SampledProgram *program)
{
	g_autofree char *link = g_strdup_printf("/proc/%d/cwd", proc_live_thread(program->pid));
	int root_fd = proc_view_open_root(program->pid);
	char *dir = g_file_read_link(link, NULL);

	proc_view_identity(program->pid, &program->own_pid, &program->uid);
	if (root_fd >= 0) {
		root_unref(program->root);
		program->root = root_new(root_fd);
	}
	if (dir) {
		g_free(program->dir);
		program->dir = dir;
	}
}

SampledProgram program_copy(const SampledProgram *program)
{
	SampledProgram copy = *program;

	copy.root = root_ref(program->root);
	copy.dir = g_strdup(program->dir);
	return copy;
}

void program_clear(SampledProgram *program)
{
	g_clear_pointer(&program->root, root_unref);
	g_clear_pointer(&program->dir, g_free);
}

void program_detect_runtime(SampledProgram *program, const char *name)
{
	if (g_str_has_prefix(name, "libj9"))
		program->runtime = RUNTIME_OPENJ9;
	else if (strcmp(name, "libjvm.so") == 0 && program->runtime != RUNTIME_OPENJ9)
		program->runtime = RUNTIME_HOTSPOT;
	else if (strcmp(name, "node") == 0 || strcmp(name, "nodejs") == 0 ||
		 g_str_has_prefix(name, "libnode.so"))
		program->runtime = RUNTIME_NODE;
}

char *program_map_path(const SampledProgram *program)
{
	return g_strdup_printf("/tmp/perf-%d.map", program->own_pid);
}

bool program_may_have_written(const SampledProgram *program, uid_t owner, int64_t modified_unix_ns)
{
	return (owner == program->uid || owner == geteuid() || owner == 0) &&
	       modified_unix_ns >= program->started_unix_ns - FILE_CLOCK_LAG_NS;
}

/* Ours go first, so that the user's own options override them. */
static char **prepend_options(char **env, const char *variable, const char *options)
{
	g_autofree char *all = g_strjoin(" ", options, g_environ_getenv(env, variable), NULL);

	return g_environ_setenv(env, variable, all, TRUE);
}

char **program_prepare_environment(char **env)
{
	/* The first lets a JVM start that lacks one of the others; the last is OpenJ9's. */
	env = prepend_options(env, "JAVA_TOOL_OPTIONS",
			      "-XX:+IgnoreUnrecognizedVMOptions -XX:+UnlockDiagnosticVMOptions "
			      "-XX:+PreserveFramePointer -XX:+DumpPerfMapAtExit -XX:+PerfTool");
	return prepend_options(env, "NODE_OPTIONS",
			       "--perf-basic-prof --interpreted-frames-native-stack");
}

static void remove_if_its_own(const SampledProgram *program, int dir_fd, const char *name)
{
	struct stat status;

	if (fstatat(dir_fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode) &&
	    program_may_have_written(program, status.st_uid, timespec_to_ns(status.st_mtim)))
		unlinkat(dir_fd, name, 0);
}

/* V8 opens a log whenever it writes a perf map, and NODE_OPTIONS cannot turn that off. */
static void remove_node_logs(const SampledProgram *program)
{
	g_autofree char *pattern = g_strdup_printf("isolate-0x*-%d-v8.log", program->own_pid);
	int fd = proc_view_open(program->root->fd, program->dir, O_RDONLY | O_DIRECTORY);
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);

	if (!dir)
		return;
	for (const struct dirent *entry; (entry = readdir(dir));)
		if (g_pattern_match_simple(pattern, entry->d_name))
			remove_if_its_own(program, fd, entry->d_name);
	closedir(dir);
}

void program_remove_leftovers(const SampledProgram *program)
{
	auto_close int tmp_fd = proc_view_open(program->root->fd, "/tmp", O_PATH | O_DIRECTORY);
	g_autofree char *path = program_map_path(program);

	remove_if_its_own(program, tmp_fd, strrchr(path, '/') + 1);
	if (program->runtime == RUNTIME_NODE && program->dir)
		remove_node_logs(program);
}
