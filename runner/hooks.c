#include "runner/hooks.h"

#include "util/clock.h"
#include "util/error.h"

struct hooks {
	RunContext *context;
	Launcher *launcher;
	/* Of Process: ended hooks, whose leftovers would die of SIGPIPE without a reader. */
	GPtrArray *draining;
};

Hooks *hooks_new(RunContext *context)
{
	Hooks *hooks = g_new0(Hooks, 1);

	hooks->context = context;
	hooks->draining = g_ptr_array_new_with_free_func((GDestroyNotify)process_free);
	return hooks;
}

void hooks_free(Hooks *hooks, const Settings *settings)
{
	if (!hooks)
		return;
	if (hooks->launcher)
		launcher_sweep(hooks->launcher, settings->stop_signal, settings->stop_timeout_ns);
	g_ptr_array_unref(hooks->draining);
	launcher_free(hooks->launcher);
	g_free(hooks);
}

static Process *start(Hooks *hooks, const ProcessOptions *options, GError **error)
{
	ProcessOptions hook = *options;

	for (unsigned i = hooks->draining->len; i-- > 0;) {
		const Process *earlier = hooks->draining->pdata[i];

		if (!process_stdout(earlier) || (output_is_closed(process_stdout(earlier)) &&
						 output_is_closed(process_stderr(earlier))))
			g_ptr_array_remove_index_fast(hooks->draining, i);
	}
	if (!hooks->launcher)
		hooks->launcher = launcher_new_for_hooks(hooks->context->place->launcher_fd, error);
	if (!hooks->launcher)
		return NULL;

	hook.shell.use = SHELL_YES;
	hook.keep_leftovers = true;
	/* Only its last lines are wanted, for a message. */
	hook.keep_bytes = 1;

	Process *process = process_start(hooks->launcher, &hook, error);
	if (process)
		g_ptr_array_add(hooks->draining, process);
	return process;
}

static bool judge(const Process *process, const char *key, GError **error)
{
	if (process_succeeded(process, NULL))
		return true;

	g_autofree char *end = process_describe_end(process);
	return fail(error, EIO, "%s %s", key, end);
}

bool hooks_run(Hooks *hooks, const char *key, const ProcessOptions *options, GError **error)
{
	const RunContext *context = hooks->context;

	if (!options->command)
		return true;
	if (context->abandons_iteration)
		return context_fail_ended(error);

	Process *process = start(hooks, options, error);
	if (!process)
		return false;
	while (!process_has_ended(process) && !context->abandons_iteration)
		context_wait(NO_DEADLINE);
	return context_await(context, process) ? judge(process, key, error)
					       : context_fail_ended(error);
}

bool hooks_run_closing(Hooks *hooks, const char *key, const ProcessOptions *options, GError **error)
{
	const RunContext *context = hooks->context;
	unsigned tolerated = MAX(context->end_requests, 1);
	uint64_t deadline_ns = NO_DEADLINE;

	if (!options->command)
		return true;

	Process *process = start(hooks, options, error);
	if (!process)
		return false;
	while (!process_has_ended(process)) {
		/* Nobody is left to ask again once perfmnt itself is going. */
		if (context->end_requests && context->end == END_INTERRUPT &&
		    deadline_ns == NO_DEADLINE)
			deadline_ns = clock_now_ns() + options->stop_timeout_ns;
		if (context->end_requests > tolerated || clock_now_ns() >= deadline_ns)
			break;
		context_wait(deadline_ns);
	}
	process_kill(process);
	while (!process_has_ended(process))
		context_wait(NO_DEADLINE);
	return judge(process, key, error);
}
