#include "fs/worker/origin.h"

#include <stdlib.h>
#include <string.h>

#include "fs/worker/wire.h"
#include "util/error.h"
#include "util/io.h"
#include "util/proc.h"

/* The kernel's own limit on arguments and environment together. */
#define ENVIRONMENT_BYTES_MAX (6 << 20)
#define ANCESTORS_MAX 256

static GVariant *split_environment(const GString *block)
{
	g_autoptr(GPtrArray) env = g_ptr_array_new();

	for (char *next = block->str; next < block->str + block->len; next += strlen(next) + 1)
		if (strchr(next, '='))
			g_ptr_array_add(env, next);
	return g_variant_new_bytestring_array((const char *const *)env->pdata, env->len);
}

static GVariant *list_lineage(pid_t pid)
{
	pid_t lineage[ANCESTORS_MAX];
	size_t count = 0;
	ProcStat stat;

	for (; pid > 0 && count < ANCESTORS_MAX && proc_read_stat(pid, pid, &stat);
	     pid = stat.parent)
		lineage[count++] = pid;
	return g_variant_new_fixed_array(G_VARIANT_TYPE_INT32, lineage, count, sizeof(pid_t));
}

/* CPUs may have gone offline, or to a partition, since the daemon noted its own. */
static char *drop_lost_cpus(const char *allowed_cpus)
{
	CpuList cpus = { 0 };

	cpu_list_parse(&cpus, allowed_cpus, NULL);
	cpu_list_intersect(&cpus, &topology_of_host()->reachable);
	return cpu_list_count(&cpus) ? cpu_list_format(&cpus) : g_strdup(allowed_cpus);
}

GVariant *origin_read(pid_t tid, const char *allowed_cpus, GError **error)
{
	g_autofree char *cwd_path = g_strdup_printf("/proc/%d/cwd", tid);
	g_autofree char *env_path = g_strdup_printf("/proc/%d/environ", tid);
	g_autofree char *dir = g_file_read_link(cwd_path, NULL);
	g_autoptr(GString) env = io_read_at(AT_FDCWD, env_path, ENVIRONMENT_BYTES_MAX, NULL);
	g_autofree char *status = io_read_value("/proc/%d/status", tid);
	g_autofree char *mask = status ? proc_status_field(status, "Umask") : NULL;
	g_autofree char *process = status ? proc_status_field(status, "Tgid") : NULL;
	g_autofree char *cpus = drop_lost_cpus(allowed_cpus);

	if (!dir || *dir != '/' || !env || !mask || !process) {
		fail(error, EPERM,
		     "cannot read the writer's directory and environment: it is not dumpable, or "
		     "has more rights than its user; write with an ordinary program");
		return NULL;
	}
	return g_variant_ref_sink(g_variant_new("(^ay@aayu@ai^ay^aay)", dir, split_environment(env),
						(uint32_t)strtoul(mask, NULL, 8),
						list_lineage((pid_t)strtol(process, NULL, 10)),
						cpus, (const char *[]){ NULL }));
}

GVariant *origin_with_commits(GVariant *writer, const char *const *commits)
{
	GVariantBuilder builder;

	g_variant_builder_init(&builder, g_variant_get_type(writer));
	for (size_t i = 0; i + 1 < g_variant_n_children(writer); i++) {
		g_autoptr(GVariant) part = g_variant_get_child_value(writer, i);

		g_variant_builder_add_value(&builder, part);
	}
	g_variant_builder_add(&builder, "^aay", commits);
	return g_variant_builder_end(&builder);
}

/* A writer such as cat has gone by the time that its run starts, and its shell has not. */
static pid_t nearest_living(GVariant *lineage)
{
	size_t count;
	const pid_t *pids = g_variant_get_fixed_array(lineage, &count, sizeof(pid_t));
	ProcStat stat;

	for (size_t i = 0; i < count; i++)
		if (proc_read_stat(pids[i], pids[i], &stat) && stat.state != 'Z')
			return pids[i];
	return 0;
}

void origin_from_wire(GVariant *writer, Origin *origin)
{
	g_autoptr(GVariant) lineage = NULL;
	const char *allowed_cpus;

	*origin = (Origin){ .topology = topology_of_host() };
	g_variant_get(writer, "(^&ay^a&ayu@ai^&ay^a&ay)", &origin->dir, &origin->env,
		      &origin->umask, &lineage, &allowed_cpus, &origin->commits);
	origin->pid = nearest_living(lineage);
	cpu_list_parse(&origin->allowed, allowed_cpus, NULL);
}

void origin_clear(Origin *origin)
{
	g_free((void *)origin->env);
	g_free((void *)origin->commits);
	origin->env = origin->commits = NULL;
}
