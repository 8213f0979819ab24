/* The CPU time and the memory of each service that runs beside the iteration. */
#include "collectors/collector.h"
#include "util/clock.h"
#include "util/units.h"

/* Of the iteration's time. */
#define SHARING_MATTERS 0.05

typedef struct {
	const CollectorShared *shared;
	/* Of uint64_t: each one's CPU time when the iteration began. */
	GArray *start_ns;
} ServiceMeter;

static bool services_wanted(const CollectorShared *shared)
{
	return shared->launcher && shared_is_sampled(shared);
}

static void *services_open(CollectorShared *shared, GError **error G_GNUC_UNUSED)
{
	ServiceMeter *meter = g_new(ServiceMeter, 1);

	*meter = (ServiceMeter){ shared, g_array_new(FALSE, FALSE, sizeof(uint64_t)) };
	return meter;
}

static void services_close(void *state)
{
	g_array_unref(((ServiceMeter *)state)->start_ns);
	g_free(state);
}

static void services_begin(void *state)
{
	ServiceMeter *meter = state;
	const CollectorShared *shared = meter->shared;

	g_array_set_size(meter->start_ns, shared->services ? shared->services->len : 0);
	for (unsigned i = 0; shared->services && i < shared->services->len; i++)
		g_array_index(meter->start_ns, uint64_t, i) = shared_service_cpu_ns(
			shared, &g_array_index(shared->services, RunningService, i));
}

static void set_metric(Iteration *it, const RunningService *service, const char *suffix,
		       double value)
{
	g_autofree char *name = g_strdup_printf("service_%s_%s", service->name, suffix);

	metrics_set(it->metrics, name, value);
}

static void measure_memory(const CollectorShared *shared, const RunningService *service)
{
	g_autoptr(GArray) pids = shared_list_service(shared, service);

	set_metric(shared->it, service, METRIC_RSS, memory_sum_rss(pids));
	set_metric(shared->it, service, METRIC_PSS, memory_sum_pss(pids, NULL));
}

static void warn_if_sharing(Iteration *it, const RunningService *service, uint64_t cpu_ns)
{
	g_autofree char *topic = g_strconcat("shares ", service->name, NULL);

	if (cpu_list_overlaps(&service->cpus, &it->cpus) &&
	    (double)cpu_ns > SHARING_MATTERS * (double)(it->end_ns - it->start_ns))
		iteration_warn(it, topic,
			       "[service %s] shares CPUs with the command, and ran for %s; give it "
			       "cpus of its own, unless that is meant",
			       service->name, units_seconds(ns_to_seconds(cpu_ns)).text);
}

static void services_update(void *state, Update update)
{
	const ServiceMeter *meter = state;
	const CollectorShared *shared = meter->shared;

	for (unsigned i = 0; update != UPDATE_SAMPLE && i < meter->start_ns->len; i++) {
		const RunningService *service = &g_array_index(shared->services, RunningService, i);
		uint64_t start_ns = g_array_index(meter->start_ns, uint64_t, i);
		uint64_t now_ns = shared_service_cpu_ns(shared, service);
		uint64_t cpu_ns = MAX(now_ns, start_ns) - start_ns;

		set_metric(shared->it, service, METRIC_CPU, ns_to_seconds(cpu_ns));
		if (update != UPDATE_FINAL)
			continue;
		warn_if_sharing(shared->it, service, cpu_ns);
		if (shared->options->memory)
			measure_memory(shared, service);
	}
}

const Collector services_collector = {
	.wanted = services_wanted,
	.open = services_open,
	.begin = services_begin,
	.update = services_update,
	.close = services_close,
};
