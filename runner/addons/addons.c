#include "runner/addons/addons.h"

static const Addon *const registry[] = {
	&profile_addon,
	&snapshot_addon,
	&spikes_addon,
	&why_addon,
};

struct addons {
	AddonContext context;
	/* NULL for one that is not wanted. */
	void *states[G_N_ELEMENTS(registry)];
};

/* Loops over the started addons that have @callback. */
#define each_with(callback, i, addons)                          \
	for (size_t i = 0; (i) < G_N_ELEMENTS(registry); (i)++) \
		if ((addons)->states[i] && registry[i]->callback)

Addons *addons_start(const AddonContext *context, GError **error)
{
	Addons *addons = g_new0(Addons, 1);

	addons->context = *context;
	addons->context.env = NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(registry); i++) {
		if (!registry[i]->wanted(context->settings, context->it->kind))
			continue;
		if (!addons->context.env)
			addons->context.env = g_strdupv(context->env);
		addons->states[i] = registry[i]->start(&addons->context, error);
		if (!addons->states[i]) {
			addons_free(addons);
			return NULL;
		}
	}
	return addons;
}

void addons_free(Addons *addons)
{
	if (!addons)
		return;
	each_with(destroy, i, addons)
		registry[i]->destroy(addons->states[i]);
	g_strfreev(addons->context.env);
	g_free(addons);
}

char **addons_env(const Addons *addons)
{
	return addons->context.env;
}

void addons_process(Addons *addons, pid_t pid)
{
	each_with(process, i, addons)
		registry[i]->process(addons->states[i], pid);
}

void addons_ready(Addons *addons)
{
	each_with(ready, i, addons)
		registry[i]->ready(addons->states[i]);
}

void addons_last_pulse(Addons *addons, bool begins)
{
	each_with(last_pulse, i, addons)
		registry[i]->last_pulse(addons->states[i], begins);
}

void addons_stopping(Addons *addons)
{
	each_with(stopping, i, addons)
		registry[i]->stopping(addons->states[i]);
}

bool addons_finish(Addons *addons, GError **error)
{
	bool finished = true;

	each_with(finish, i, addons)
		finished = finished && registry[i]->finish(addons->states[i], error);
	return finished;
}
