/* A submitter on a made-up machine, for tests of specs and plans. */
#pragma once
#include <string.h>

#include "runner/spec/plan.h"
#include "util/error.h"

/* Two sockets of 32 cores, where CPU N shares its core with N + 64. */
static inline const Origin *big_machine(const char *allowed)
{
	static const char *const env[] = { "PATH=/bin", "HOME=/home/user", NULL };
	static Topology topology;
	static Origin origin = { .dir = "/home/user", .env = env, .topology = &topology };

	cpu_list_parse(&topology.online, "0-127", NULL);
	cpu_list_parse(&topology.nodes, "0-1", NULL);
	for (unsigned cpu = 0; cpu < 128; cpu++)
		topology.core_of[cpu] = cpu % 64;
	cpu_list_parse(&origin.allowed, allowed, NULL);
	return &origin;
}

typedef struct {
	Spec *spec;
	Plan *plan;
	GError *error;
} Planned;

static inline Planned plan_on(const char *allowed, const char *text)
{
	Planned planned = { 0 };

	planned.spec = spec_parse(text, strlen(text), big_machine(allowed), &planned.error);
	if (planned.spec)
		planned.plan = plan_new(planned.spec, &planned.error);
	return planned;
}

static inline Planned plan_valid(const char *text)
{
	Planned planned = plan_on("0-127", text);

	g_assert_no_error(planned.error);
	return planned;
}

static inline void planned_clear(Planned *planned)
{
	plan_free(planned->plan);
	spec_free(planned->spec);
	g_clear_error(&planned->error);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Planned, planned_clear)

static inline void assert_cpus(const CpuList *cpus, const char *expected)
{
	g_autofree char *text = cpu_list_format(cpus);

	g_assert_cmpstr(text, ==, expected);
}
