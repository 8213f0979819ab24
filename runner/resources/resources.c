#include "runner/resources/resources.h"

#include <errno.h>
#include <glib-unix.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner/resources/isolate.h"
#include "runner/resources/run-cgroup.h"
#include "util/cgroup.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/io.h"

/* The period of Docker and Kubernetes. */
#define CPU_PERIOD_US 100000
/* For a mount's keeper that has been stopped. It undoes its changes once it is continued. */
#define KEEPER_PATIENCE_SECONDS 30

struct resources {
	RunContext *context;
	int keeper_fd;
	/* 0 unless this process has started the keeper. */
	GPid keeper;
	/* The run's, or NULL. This process locks it too, in case the keeper is killed. */
	char *cgroup;
	int cgroup_fd;
	bool isolates;
};

static int lent_keeper_fd = -1;

ResourceNeeds resources_needed(const Plan *plan)
{
	ResourceNeeds needs = plan_settings(plan)->isolate ? RESOURCE_ISOLATION : 0;

	for (unsigned i = 0; i < plan_variants(plan)->len; i++) {
		const Settings *settings = ((Variant *)plan_variants(plan)->pdata[i])->settings;

		if (settings->memory_limit_bytes)
			needs |= RESOURCE_CGROUP;
		if (settings->cpu_limit)
			needs |= RESOURCE_CGROUP | RESOURCE_CPU_CONTROLLER;
	}
	return needs;
}

void resources_use_keeper(int fd)
{
	lent_keeper_fd = fd;
}

static bool start_keeper(Resources *resources, GError **error)
{
	const char *const argv[] = { "/proc/self/exe", "perfmnt", "worker", "keep-isolate", NULL };
	g_autoptr(GError) cause = NULL;
	int ends[2];

	if (!keeper_make_sockets(ends))
		return fail_errno(error, "cannot start perfmnt's keeper");

	auto_close int theirs = ends[0];
	resources->keeper_fd = ends[1];
	return g_spawn_async_with_pipes_and_fds(
		       "/", argv, NULL, G_SPAWN_FILE_AND_ARGV_ZERO | G_SPAWN_DO_NOT_REAP_CHILD,
		       NULL, NULL, -1, -1, -1, &theirs, &(int){ KEEPER_FD }, 1, &resources->keeper,
		       NULL, NULL, NULL, &cause) ||
	       fail(error, ECHILD, "cannot start perfmnt's keeper: %s", cause->message);
}

/* As much of what the run claims as leaves a CPU to other programs. */
static CpuList choose_isolated(const RunContext *context)
{
	CpuList cores = *plan_cpus(context->plan);

	topology_add_siblings(context->origin->topology, &cores);
	const CpuList *choices[] = { plan_claimed_cpus(context->plan), &cores };
	for (size_t i = 0; i < G_N_ELEMENTS(choices); i++) {
		CpuList rest = isolate_rest(choices[i]);

		if (!cpu_list_is_empty(&rest))
			return *choices[i];
	}
	return *plan_cpus(context->plan);
}

static gboolean on_reply(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, void *source)
{
	*(unsigned *)source = 0;
	return G_SOURCE_REMOVE;
}

/* The wait is long while another run isolates its CPUs. */
static bool ask_keeper(const Resources *resources, const KeeperRequest *request, KeeperReply *reply,
		       GError **error)
{
	unsigned source = 0;

	send(resources->keeper_fd, request, sizeof(*request), MSG_NOSIGNAL);
	source = g_unix_fd_add(resources->keeper_fd, G_IO_IN, on_reply, &source);
	while (source && !resources->context->end_requests)
		context_wait(NO_DEADLINE);
	if (source) {
		g_source_remove(source);
		return context_fail_ended(error);
	}
	if (recv(resources->keeper_fd, reply, sizeof(*reply), 0) != sizeof(*reply))
		return fail(error, ECHILD, "perfmnt's keeper was killed, or could not start");
	return !reply->errnum || fail(error, reply->errnum, "%s", reply->text);
}

static void note_isolation(const RunContext *context, const CpuList *cpus, const char *stuck)
{
	g_autofree char *list = cpu_list_format(cpus);

	record_set_info(context->record, "isolated_cpus", list);
	if (*stuck)
		warnings_add(record_warnings(context->record), "isolate", 0,
			     "%s could not be moved off CPU %s, as happens when its cpuset has no "
			     "other; stop it, or choose other `cpus`",
			     stuck, list);
}

static bool acquire(Resources *resources, ResourceNeeds needs, GError **error)
{
	RunContext *context = resources->context;
	KeeperRequest request = { .needs = needs, .cpus = choose_isolated(context) };
	KeeperReply reply = { 0 };

	if (needs & RESOURCE_ISOLATION)
		context_set_phase(context, "isolating");
	resources->keeper_fd = g_steal_fd(&lent_keeper_fd);
	if ((resources->keeper_fd < 0 && !start_keeper(resources, error)) ||
	    !ask_keeper(resources, &request, &reply, error))
		return false;
	resources->isolates = needs & RESOURCE_ISOLATION;
	if (resources->isolates)
		note_isolation(context, &request.cpus, reply.stuck);
	if (*reply.text) {
		resources->cgroup = g_strdup(reply.text);
		resources->cgroup_fd = run_cgroup_lock(reply.text);
	}
	/* Before Linux 6.2, a move to another cpuset undoes the pinning. */
	cpu_list_set_affinity(&context->own_cpus, 0);
	return true;
}

Resources *resources_acquire(RunContext *context, GError **error)
{
	Resources *resources = g_new(Resources, 1);
	ResourceNeeds needs = resources_needed(context->plan);

	*resources = (Resources){ .context = context, .keeper_fd = -1, .cgroup_fd = -1 };
	if (needs && !acquire(resources, needs, error))
		g_clear_pointer(&resources, resources_release);
	return resources;
}

/* The keeper closes its end when it has undone everything. */
static void dismiss_keeper(const Resources *resources)
{
	const struct timeval patience = { .tv_sec = KEEPER_PATIENCE_SECONDS };
	char byte;

	if (resources->isolates && recv(resources->keeper_fd, &byte, 1, MSG_DONTWAIT) == 0)
		warnings_add(record_warnings(resources->context->record), "keeper", 0,
			     "perfmnt's keeper was killed, so other programs may have come back to "
			     "the run's CPUs; see foreign_cpu_seconds");
	if (resources->keeper)
		kill(resources->keeper, SIGCONT);
	setsockopt(resources->keeper_fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	shutdown(resources->keeper_fd, SHUT_WR);
	while (TEMP_FAILURE_RETRY(recv(resources->keeper_fd, &byte, 1, 0)) > 0)
		continue;
}

void resources_release(Resources *resources)
{
	if (!resources)
		return;
	if (resources->keeper_fd >= 0)
		dismiss_keeper(resources);
	close_if_open(&resources->keeper_fd);
	close_if_open(&resources->cgroup_fd);
	/* For a keeper that was killed. A mount does the same for its own. */
	if (resources->keeper) {
		TEMP_FAILURE_RETRY(waitpid(resources->keeper, NULL, 0));
		keeper_recover(resources->cgroup);
	}
	g_free(resources->cgroup);
	g_free(resources);
}

static bool set_limits(const char *path, const Settings *settings, GError **error)
{
	g_autofree char *bytes = g_strdup_printf("%" PRIu64, settings->memory_limit_bytes);
	g_autofree char *quota =
		g_strdup_printf("%.0f %d", settings->cpu_limit * CPU_PERIOD_US, CPU_PERIOD_US);

	/* A kernel that does not account for swap has no such file. */
	if (settings->memory_limit_bytes)
		cgroup_write(path, "memory.swap.max", "0", NULL);
	return (!settings->memory_limit_bytes || cgroup_write(path, "memory.max", bytes, error)) &&
	       (!settings->cpu_limit || cgroup_write(path, "cpu.max", quota, error));
}

bool resources_make_cgroup(const Resources *resources, const Settings *settings, unsigned iteration,
			   char **path, GError **error)
{
	*path = resources->cgroup ? g_strdup_printf("%s/%u", resources->cgroup, iteration) : NULL;
	if (*path && mkdir(*path, 0755) < 0)
		return fail_errno(error, "cannot create the cgroup %s", *path);
	return !*path || set_limits(*path, settings, error);
}
