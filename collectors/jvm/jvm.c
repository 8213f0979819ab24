#include "collectors/jvm/jvm.h"

#include <string.h>

#include "collectors/jvm/attach-signal.h"
#include "util/error.h"
#include "util/io.h"
#include "util/proc-view.h"

JvmKind jvm_kind(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid);
	g_autoptr(GString) maps = io_read_at(AT_FDCWD, path, JVM_REPLY_MAX, NULL);

	if (!maps || !strstr(maps->str, "/libjvm.so"))
		return JVM_NONE;
	/* OpenJ9 has a libjvm.so too. */
	return strstr(maps->str, "/libj9") ? JVM_OPENJ9 : JVM_HOTSPOT;
}

static void jvm_clear(Jvm *jvm)
{
	close_if_open(&jvm->proc_fd);
	close_if_open(&jvm->root_fd);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Jvm, jvm_clear)

/* JVM_NONE on error. Clear @jvm either way. */
static JvmKind jvm_init(Jvm *jvm, pid_t pid, GError **error)
{
	g_autofree char *path = g_strdup_printf("/proc/%d", pid);

	*jvm = (Jvm){ .pid = pid, .proc_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) };
	jvm->root_fd = proc_view_open_root(pid);
	if (jvm->proc_fd < 0 || jvm->root_fd < 0 ||
	    !proc_view_identity(pid, &jvm->own_pid, &jvm->uid)) {
		if (errno == ENOENT)
			errno = ESRCH;
		fail_errno(error, "cannot inspect process %d", pid);
		return JVM_NONE;
	}

	JvmKind kind = jvm_kind(pid);
	if (kind == JVM_NONE)
		fail(error, ENOTSUP, "process %d is not a JVM", pid);
	return kind;
}

bool jvm_write_perf_map(pid_t pid, GError **error)
{
	g_auto(Jvm) jvm;
	JvmKind kind = jvm_init(&jvm, pid, error);

	if (kind == JVM_NONE)
		return false;
	if (kind == JVM_OPENJ9)
		return fail(error, ENOTSUP, "JVM %d is OpenJ9; start it with -XX:+PerfTool", pid);

	g_autoptr(GString) reply = hotspot_request(&jvm, "jcmd", "Compiler.perfmap", error);
	if (!reply) {
		if (error && strstr((*error)->message, "Unknown diagnostic command"))
			g_prefix_error(error, "perf maps need HotSpot 17 or later, or `symbols`; ");
		return false;
	}
	/* It reports a file that it could not create as a success, with a message. */
	return !strstr(reply->str, "Failed") ||
	       fail(error, EIO, "JVM %d answered: %s", pid, g_strstrip(reply->str));
}

GString *jvm_command(pid_t pid, const char *command, GError **error)
{
	g_auto(Jvm) jvm;
	JvmKind kind = jvm_init(&jvm, pid, error);

	if (kind == JVM_OPENJ9)
		fail(error, ENOTSUP, "JVM %d is OpenJ9, and this needs HotSpot", pid);
	return kind == JVM_HOTSPOT ? hotspot_request(&jvm, "jcmd", command, error) : NULL;
}

GString *jvm_thread_dump(pid_t pid, GError **error)
{
	g_auto(Jvm) jvm;

	switch (jvm_init(&jvm, pid, error)) {
	case JVM_HOTSPOT:
		return hotspot_request(&jvm, "threaddump", "", error);
	case JVM_OPENJ9:
		return openj9_javacore(&jvm, error);
	default:
		return NULL;
	}
}
