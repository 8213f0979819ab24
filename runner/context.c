#include "runner/context.h"

#include "util/clock.h"
#include "util/error.h"

static gboolean disarm(GSource *source, G_GNUC_UNUSED GSourceFunc callback,
		       G_GNUC_UNUSED void *data)
{
	g_source_set_ready_time(source, -1);
	return G_SOURCE_CONTINUE;
}

void context_wait(uint64_t deadline_ns)
{
	static GSourceFuncs alarm_funcs = { .dispatch = disarm };
	static GSource *alarm;

	if (!alarm) {
		alarm = g_source_new(&alarm_funcs, sizeof(GSource));
		g_source_attach(alarm, NULL);
	}
	/* GLib's clock is ours, in microseconds. */
	g_source_set_ready_time(
		alarm, deadline_ns == NO_DEADLINE ? -1 : (gint64)(deadline_ns / NS_PER_US + 1));
	g_main_context_iteration(NULL, TRUE);
}

bool context_sleep(const RunContext *context, uint64_t deadline_ns)
{
	while (!context->end_requests && clock_now_ns() < deadline_ns)
		context_wait(deadline_ns);
	return !context->end_requests;
}

bool context_await(const RunContext *context, Process *process)
{
	unsigned heeded = 0;

	while (!process_has_ended(process)) {
		/* Whoever asks twice does not want to wait for the stop timeout. */
		if (context->end_requests > heeded) {
			heeded = context->end_requests;
			(heeded == 1 ? process_stop : process_kill)(process);
		}
		context_wait(NO_DEADLINE);
	}
	return heeded == 0;
}

bool context_flush(RunContext *context, GError **error)
{
	return !context->unwritten ||
	       record_add(context->record, g_steal_pointer(&context->unwritten),
			  context->unwritten_is_kept, error);
}

void context_set_phase(RunContext *context, const char *phase)
{
	context->progress.phase = phase;
	record_set_progress(context->record, &context->progress);
}

bool context_fail_ended(GError **error)
{
	return fail(error, ECANCELED, "cut short, as the run was ended");
}
