#include "util/background.h"

#include <signal.h>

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
		g_error("cannot start the thread %s: %s", name, error->message);
	return thread;
}

typedef struct {
	GThreadFunc work;
	void *data;
	int done;
} Call;

static void *run_call(void *data)
{
	Call *call = data;
	void *result = call->work(call->data);

	g_atomic_int_set(&call->done, 1);
	g_main_context_wakeup(NULL);
	return result;
}

void *background_call(GThreadFunc work, void *data)
{
	Call call = { .work = work, .data = data };
	GThread *thread = background_start("background", run_call, &call);

	while (!g_atomic_int_get(&call.done))
		g_main_context_iteration(NULL, TRUE);
	return g_thread_join(thread);
}
