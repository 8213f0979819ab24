#include "collectors/jvm/attach-signal.h"

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collectors/jvm/thread-names.h"
#include "util/error.h"
#include "util/io.h"
#include "util/proc.h"
#include "util/units.h"

static bool has_thread(pid_t pid, const char *name)
{
	g_autoptr(GArray) tids = proc_list_threads(pid);

	for (unsigned i = 0; i < tids->len; i++) {
		ProcStat stat;

		if (proc_read_stat(pid, g_array_index(tids, pid_t, i), &stat) &&
		    thread_name_is(stat.name, name))
			return true;
	}
	return false;
}

bool jvm_check_signal(const Jvm *jvm, const char *handler, GError **error)
{
	g_autoptr(GString) status = io_read_at(jvm->proc_fd, "status", 1 << 20, NULL);
	g_autofree char *caught = status ? proc_status_field(status->str, "SigCgt") : NULL;
	g_autofree char *state = status ? proc_status_field(status->str, "State") : NULL;

	if (!caught || !state)
		return fail(error, ESRCH, "JVM %d has exited", jvm->pid);
	if (g_ascii_tolower(*state) == 't')
		return fail(error, EAGAIN, "JVM %d is stopped; continue it", jvm->pid);
	if (!(g_ascii_strtoull(caught, NULL, 16) & (1U << (SIGQUIT - 1))) ||
	    !has_thread(jvm->pid, handler))
		return fail(error, EAGAIN,
			    "JVM %d takes no requests: it is starting or ending, or runs with -Xrs",
			    jvm->pid);
	return true;
}

bool jvm_send_signal(const Jvm *jvm, GError **error)
{
	if (syscall(SYS_pidfd_send_signal, jvm->proc_fd, SIGQUIT, NULL, 0) == 0 ||
	    (errno == ENOSYS && kill(jvm->pid, SIGQUIT) == 0))
		return true;
	return fail_errno(error, "cannot signal JVM %d", jvm->pid);
}

bool jvm_pause(const Jvm *jvm, uint64_t deadline_ns, const char *awaited, GError **error)
{
	char first;

	/* A zombie has no program any more. */
	if (readlinkat(jvm->proc_fd, "exe", &first, 1) < 0)
		return fail(error, ESRCH, "JVM %d has exited", jvm->pid);
	if (clock_now_ns() > deadline_ns)
		return fail(error, ETIMEDOUT, "JVM %d made no %s within %s", jvm->pid, awaited,
			    units_seconds(ns_to_seconds(JVM_TIMEOUT_NS)).text);
	g_usleep(5000);
	return true;
}
