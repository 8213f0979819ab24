#include "runner/process/pauses.h"

#include <errno.h>
#include <glib.h>
#include <signal.h>
#include <sys/wait.h>

static volatile sig_atomic_t of_supervisor;
static unsigned of_others;
static char latest[256];
static pid_t daemon_pid;

/* SIGSTOP cannot be caught, but the SIGCONT that ends it can. */
static void on_continued(int signal G_GNUC_UNUSED, siginfo_t *info, void *context G_GNUC_UNUSED)
{
	if (!daemon_pid || info->si_pid != daemon_pid)
		of_supervisor++;
}

/*
 * A stopped launcher would keep no timeout and obey no order. This is done in the handler, as the
 * supervisor may be waiting for that launcher outside the main loop.
 */
static void on_child_changed(int signal G_GNUC_UNUSED)
{
	int errnum = errno;

	for (siginfo_t child = { 0 };
	     waitid(P_ALL, 0, &child, WSTOPPED | WNOHANG) == 0 && child.si_pid;)
		kill(child.si_pid, SIGCONT);
	errno = errnum;
}

void pauses_listen(pid_t daemon)
{
	const struct sigaction continued = { .sa_sigaction = on_continued,
					     .sa_flags = SA_SIGINFO | SA_RESTART };
	const struct sigaction changed = { .sa_handler = on_child_changed, .sa_flags = SA_RESTART };
	sigset_t both;

	daemon_pid = daemon;
	sigaction(SIGCONT, &continued, NULL);
	sigaction(SIGCHLD, &changed, NULL);
	sigemptyset(&both);
	sigaddset(&both, SIGCONT);
	sigaddset(&both, SIGCHLD);
	pthread_sigmask(SIG_UNBLOCK, &both, NULL);
}

void pauses_note(const char *subject, const char *predicate)
{
	of_others++;
	g_snprintf(latest, sizeof(latest), "%s %s", subject, predicate);
}

Pauses pauses_so_far(void)
{
	return (Pauses){ (unsigned)of_supervisor, of_others, of_others ? latest : NULL };
}
