/*
 * HotSpot listens on /tmp/.java_pidN. It opens that socket on a SIGQUIT if /tmp/.attach_pidN
 * exists; on any other SIGQUIT it prints a thread dump into the program's own output.
 */
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "collectors/jvm/attach-signal.h"
#include "collectors/jvm/perf-data.h"
#include "util/error.h"
#include "util/io.h"
#include "util/proc-view.h"
#include "util/proc.h"

/* '1' if it allows attaching, '0' if not, and 0 if its counters do not tell. */
static char attach_capability(const Jvm *jvm)
{
	auto_close int fd = perf_data_open(jvm->pid, NULL);
	PerfData data;

	return fd >= 0 && perf_data_read(fd, &data, NULL) ? data.attach_capability : '\0';
}

static char *read_options(const Jvm *jvm)
{
	static const char *const variables[] = { "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS",
						 "_JAVA_OPTIONS" };
	g_auto(GStrv) env = proc_view_environment(jvm->pid);
	g_autofree char *command = proc_command_line(jvm->pid);
	GString *options = g_string_new(command);

	for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
		const char *value = g_environ_getenv(env, variables[i]);

		if (value)
			g_string_append_printf(options, " %s", value);
	}
	return g_string_free(options, FALSE);
}

static bool check_attach_allowed(const Jvm *jvm, GError **error)
{
	char capability = attach_capability(jvm);
	g_autofree char *options = capability ? NULL : read_options(jvm);

	if (capability == '0' || (options && strstr(options, "+DisableAttachMechanism")))
		return fail(error, ENOTSUP,
			    "JVM %d has attach disabled; drop -XX:+DisableAttachMechanism",
			    jvm->pid);
	if (options && (strstr(options, " @") || strstr(options, "-XX:Flags=") ||
			strstr(options, "-XX:VMOptionsFile=")))
		return fail(error, ENOTSUP,
			    "JVM %d reads options from a file and shares no counters, so it may "
			    "have attach disabled; start it with -XX:+StartAttachListener",
			    jvm->pid);
	return true;
}

static bool exists(int dir_fd, const char *name)
{
	struct stat status;

	return fstatat(dir_fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

/* The JVM heeds only a file of its own user. */
static bool create_trigger(const Jvm *jvm, int tmp_fd, const char *name, GError **error)
{
	unlinkat(tmp_fd, name, 0);

	auto_close int fd = openat(tmp_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return fail_errno(error, "cannot create /tmp/%s for JVM %d", name, jvm->pid);
	if (jvm->uid == geteuid() || fchown(fd, jvm->uid, (gid_t)-1) == 0)
		return true;
	unlinkat(tmp_fd, name, 0);
	return fail(error, EPERM, "JVM %d belongs to user %u; run as that user", jvm->pid,
		    jvm->uid);
}

static bool start_listener(const Jvm *jvm, int tmp_fd, const char *socket_name, GError **error)
{
	g_autofree char *trigger = g_strdup_printf(".attach_pid%d", jvm->own_pid);
	uint64_t deadline_ns = clock_now_ns() + JVM_TIMEOUT_NS;

	if (!jvm_check_signal(jvm, "Signal Dispatcher", error) ||
	    !check_attach_allowed(jvm, error) || !create_trigger(jvm, tmp_fd, trigger, error))
		return false;

	bool ok = jvm_send_signal(jvm, error);
	while (ok && !exists(tmp_fd, socket_name))
		ok = jvm_pause(jvm, deadline_ns, "attach socket", error);
	/* A JVM that is merely slow will still look for the file. */
	if (ok || clock_now_ns() <= deadline_ns)
		unlinkat(tmp_fd, trigger, 0);
	return ok;
}

/* Anyone can write to /tmp, so no link is followed, and the listener must be this very JVM. */
static int connect_to(const Jvm *jvm, int tmp_fd, const char *name, GError **error)
{
	const struct timeval timeout = { .tv_sec = JVM_TIMEOUT_NS / NS_PER_S };
	auto_close int file = openat(tmp_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	auto_close int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	struct ucred peer;
	socklen_t size = sizeof(peer);

	g_snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d", file);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) < 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) < 0 ||
	    connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0) {
		fail_errno(error, "cannot connect to /tmp/%s of JVM %d", name, jvm->pid);
		return -1;
	}
	if (peer.pid != jvm->pid) {
		fail(error, EPERM, "/tmp/%s does not belong to JVM %d; remove it", name, jvm->pid);
		return -1;
	}
	return g_steal_fd(&fd);
}

static GString *exchange(const Jvm *jvm, int fd, const char *operation, const char *argument,
			 GError **error)
{
	const char *words[] = { "1", operation, argument, "", "" };
	g_autoptr(GString) request = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		g_string_append_len(request, words[i], (gssize)strlen(words[i]) + 1);

	g_autoptr(GString) reply = send(fd, request->str, request->len, MSG_NOSIGNAL) < 0
					   ? NULL
					   : io_read_fd(fd, "the reply", JVM_REPLY_MAX, NULL);
	if (!reply || reply->len == 0) {
		fail(error, ETIMEDOUT, "JVM %d did not answer: it is ending, stopped or stuck",
		     jvm->pid);
		return NULL;
	}
	if (!g_str_has_prefix(reply->str, "0\n")) {
		fail(error, ENOTSUP, "JVM %d refused \"%s\": %.200s", jvm->pid,
		     *argument ? argument : operation, g_strstrip(strchrnul(reply->str, '\n')));
		return NULL;
	}
	return g_string_erase(g_steal_pointer(&reply), 0, 2);
}

GString *hotspot_request(const Jvm *jvm, const char *operation, const char *argument,
			 GError **error)
{
	g_autofree char *name = g_strdup_printf(".java_pid%d", jvm->own_pid);
	auto_close int tmp_fd = proc_view_open(jvm->root_fd, "/tmp", O_PATH | O_DIRECTORY);

	if (tmp_fd < 0) {
		fail_errno(error, "cannot open the /tmp of JVM %d", jvm->pid);
		return NULL;
	}
	if (!exists(tmp_fd, name) && !start_listener(jvm, tmp_fd, name, error))
		return NULL;

	auto_close int fd = connect_to(jvm, tmp_fd, name, error);
	return fd < 0 ? NULL : exchange(jvm, fd, operation, argument, error);
}
