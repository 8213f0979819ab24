#include "runner/server/services.h"

#include "runner/server/readiness.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/text.h"

typedef struct {
	char *name, *identity;
	/* "[service NAME]", for messages. */
	char *subject;
	Launcher *launcher;
	/* Sees the process's output for as long as that lives. */
	Readiness *readiness;
	Process *process;
} Service;

struct services {
	RunContext *context;
	/* Of Service, in the order in which they started. */
	GPtrArray *running;
	/* The names of the variants that have had their services once. */
	GHashTable *served;
};

Services *services_new(RunContext *context)
{
	Services *services = g_new(Services, 1);

	*services =
		(Services){ context, g_ptr_array_new(), g_hash_table_new(g_str_hash, g_str_equal) };
	context->services = g_array_new(FALSE, FALSE, sizeof(RunningService));
	return services;
}

static void stop_gracefully(RunContext *context, const Service *service)
{
	if (!service->process || process_has_ended(service->process))
		return;
	process_stop(service->process);
	context_await(context, service->process);
	record_log(context->record, "service %s stopped", service->name);
	process_warn_of_refusal(service->process, record_warnings(context->record), 0);
	if (process_report(service->process)->killed && !context->end_requests)
		warnings_add(record_warnings(context->record), service->subject, 0,
			     "%s had to be killed; choose a stop-signal that it obeys, or raise "
			     "stop-timeout",
			     service->subject);
}

static void remove_service(Services *services, unsigned index)
{
	Service *service = g_ptr_array_steal_index(services->running, index);

	g_array_remove_index(services->context->services, index);
	stop_gracefully(services->context, service);
	process_free(service->process);
	readiness_free(service->readiness);
	launcher_free(service->launcher);
	g_free(service->name);
	g_free(service->identity);
	g_free(service->subject);
	g_free(service);
}

void services_free(Services *services)
{
	if (!services)
		return;
	/* A later one may depend on an earlier one. */
	while (services->running->len > 0)
		remove_service(services, services->running->len - 1);
	g_clear_pointer(&services->context->services, g_array_unref);
	g_ptr_array_unref(services->running);
	g_hash_table_unref(services->served);
	g_free(services);
}

/* All that decides how it runs, as text. A service whose identity is still wanted keeps running. */
static char *format_identity(const ServiceSettings *service, const Settings *variant)
{
	g_autofree char *cpus = cpu_list_format(&service->cpus.list);
	GString *identity = g_string_new(NULL);

	g_string_printf(identity, "%s\n%s\n%s\n%s", service->name, service->command, cpus,
			variant->dir);
	for (unsigned i = 0; i < variant->env->len; i++)
		g_string_append_printf(identity, "\n%s", (const char *)variant->env->pdata[i]);
	return g_string_free(identity, FALSE);
}

static gboolean has_identity(const void *service, const void *identity)
{
	return g_str_equal(((const Service *)service)->identity, identity);
}

static bool save_output(const Service *service, int dir_fd, GError **error)
{
	g_autoptr(GString) prefix = g_string_new("services/");

	text_append_file_name(prefix, service->name);
	g_string_append_c(prefix, '/');
	return dir_fd < 0 || process_save_output(service->process, dir_fd, prefix->str, error);
}

static bool launch(Service *service, const ServiceSettings *settings, const Trial *trial,
		   GError **error)
{
	ProcessOptions options = trial_options(trial, settings->command);

	service->launcher = launcher_new(trial->context->place->launcher_fd, error);
	if (!service->launcher)
		return false;
	service->readiness = readiness_new(trial, &settings->readiness, service->subject, error);
	if (!service->readiness)
		return false;

	options.subject = service->subject;
	options.cpus = &settings->cpus.list;
	options.detaches = settings->readiness.pidfile;
	options.reader = readiness_feed;
	options.reader_data = service->readiness;
	service->process = process_start(service->launcher, &options, error);
	if (!service->process) {
		g_prefix_error(error, "%s: ", service->subject);
		return false;
	}
	return save_output(service, options.keep_bytes ? trial->dir_fd : -1, error) &&
	       readiness_await(service->readiness, service->process, error);
}

static bool start_service(Services *services, const ServiceSettings *settings, const Trial *trial,
			  GError **error)
{
	g_autofree char *phase = g_strconcat("service ", settings->name, NULL);
	Service *service = g_new(Service, 1);
	RunningService running = { .name = g_intern_string(settings->name),
				   .cpus = settings->cpus.list };

	*service = (Service){
		.name = g_strdup(settings->name),
		.identity = format_identity(settings, trial->settings),
		.subject = g_strdup_printf("[service %s]", settings->name),
	};
	g_ptr_array_add(services->running, service);
	g_array_append_val(services->context->services, running);
	context_set_phase(services->context, g_intern_string(phase));
	if (!launch(service, settings, trial, error)) {
		remove_service(services, services->running->len - 1);
		return false;
	}
	g_array_index(services->context->services, RunningService, services->running->len - 1)
		.launcher = launcher_pid(service->launcher);
	record_log(services->context->record, "service %s ready", service->name);
	return true;
}

bool services_provide(Services *services, const Trial *trial, GError **error)
{
	const GPtrArray *wanted = trial->settings->services;
	g_autoptr(GPtrArray) identities = g_ptr_array_new_with_free_func(g_free);
	uint64_t start_ns = clock_now_ns();

	for (unsigned i = 0; i < wanted->len; i++)
		g_ptr_array_add(identities, format_identity(wanted->pdata[i], trial->settings));
	for (unsigned i = services->running->len; i-- > 0;) {
		const Service *service = services->running->pdata[i];

		if (!g_ptr_array_find_with_equal_func(identities, service->identity, g_str_equal,
						      NULL))
			remove_service(services, i);
	}
	for (unsigned i = 0; i < wanted->len; i++)
		if (!g_ptr_array_find_with_equal_func(services->running, identities->pdata[i],
						      has_identity, NULL) &&
		    !start_service(services, wanted->pdata[i], trial, error))
			return false;
	/* A variant's first start of its services is outside `budget`. Later restarts count. */
	if (g_hash_table_add(services->served, (char *)trial->it->variant))
		services->context->unbudgeted_ns += clock_now_ns() - start_ns;
	return true;
}

static bool check_service(const Service *service, GError **error)
{
	if (!process_has_ended(service->process))
		return process_check_followed(service->process, error) &&
		       process_check_cpus(service->process, error);

	g_autofree char *end = process_describe_end(service->process);
	return fail(error, ECHILD, "%s ended while it was needed: it %s", service->subject, end);
}

bool services_check(Services *services, GError **error)
{
	bool ok = true;

	for (unsigned i = services->running->len; i-- > 0;) {
		const Service *service = services->running->pdata[i];

		if (check_service(service, ok ? error : NULL))
			continue;
		ok = false;
		/* If the run goes on, the next iteration starts it again. */
		remove_service(services, i);
	}
	return ok;
}
