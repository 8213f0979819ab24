#include "util/background.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static BackgroundFailure *failure_callback;
static void *failure_data;

void background_on_failure(BackgroundFailure *callback, void *data)
{
	failure_callback = callback;
	failure_data = data;
}

/* GLib's @message ends with the system's, after a colon. */
static _Noreturn void exit_for_lack_of_thread(const char *message)
{
	const char *cause = strrchr(message, ':');
	char *reason = g_strconcat("cannot start a thread", cause ? cause : "",
				   "; " TASK_LIMIT_ADVICE, NULL);

	if (failure_callback)
		failure_callback(failure_data, reason);
	fprintf(stderr, "perfmnt: %s\n", reason);
	_exit(1);
}

static void on_glib_error(const char *domain, GLogLevelFlags level, const char *message, void *data)
{
	if (g_str_has_prefix(message, "creating thread"))
		exit_for_lack_of_thread(message);
	g_log_default_handler(domain, level, message, data);
}

/*
 * GLib starts threads of its own, for signals, children and pools, and traps if it cannot. It has
 * no call that reports this, so its log is the only place to catch it, in every one of our
 * programs.
 */
static __attribute__((constructor)) void catch_glib_thread_failures(void)
{
	g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, on_glib_error, NULL);
}

GThread *background_try(const char *name, GThreadFunc work, void *data, GError **error)
{
	sigset_t all, before;

	sigfillset(&all);
	/* A fault is the thread's own, and a debugger or a sanitizer must get to report it. */
	sigdelset(&all, SIGSEGV);
	sigdelset(&all, SIGBUS);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	GThread *thread = g_thread_try_new(name, work, data, error);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return thread;
}

GThread *background_start(const char *name, GThreadFunc work, void *data)
{
	g_autoptr(GError) error = NULL;
	GThread *thread = background_try(name, work, data, &error);

	if (!thread)
		exit_for_lack_of_thread(error->message);
	return thread;
}

typedef struct {
	GThreadFunc work;
	void *data;
	int done;
} BackgroundCall;

static void *run_call(void *data)
{
	BackgroundCall *call = data;
	void *result = call->work(call->data);

	g_atomic_int_set(&call->done, 1);
	g_main_context_wakeup(NULL);
	return result;
}

void *background_call(GThreadFunc work, void *data)
{
	BackgroundCall call = { .work = work, .data = data };
	GThread *thread = background_start("background", run_call, &call);

	while (!g_atomic_int_get(&call.done))
		g_main_context_iteration(NULL, TRUE);
	return g_thread_join(thread);
}
