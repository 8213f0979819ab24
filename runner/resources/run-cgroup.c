#include "runner/resources/run-cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/cgroup.h"
#include "util/error.h"
#include "util/io.h"

#define RUN_PREFIX "perfmnt-run."
#define DELEGATE "systemd-run --user --scope -p Delegate=yes perfmnt ..."
/* A process that is being forked, or is exiting, cannot be moved for a moment. */
#define TRIES_MAX 500
#define RETRY_US 10000

static bool is_writable(const Cgroup *cgroup, const char *file)
{
	g_autofree char *path = cgroup_path(cgroup, file);

	return faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0;
}

static bool has_controller(const Cgroup *cgroup, const char *controller)
{
	g_autofree char *text = cgroup_read(cgroup, "cgroup.controllers");
	g_auto(GStrv) names = g_strsplit(text ? text : "", " ", -1);

	return g_strv_contains((const char *const *)names, controller);
}

/* Or NULL. */
static const char *lacking_controller(const Cgroup *cgroup, bool cpu)
{
	if (!has_controller(cgroup, "memory"))
		return "memory";
	return cpu && !has_controller(cgroup, "cpu") ? "cpu" : NULL;
}

/* No rights make up for a controller that the top of the hierarchy lacks. */
static bool check_hierarchy(bool cpu, GError **error)
{
	g_autoptr(Cgroup) top = cgroup_of(getpid(), NULL);

	while (top && cgroup_ascend(top))
		continue;

	const char *lacking = top ? lacking_controller(top, cpu) : NULL;
	return !lacking ||
	       fail(error, ENOTSUP,
		    "cgroup v2 has no %s controller here; boot with "
		    "systemd.unified_cgroup_hierarchy=1, or run perfmnt outside the container",
		    lacking);
}

/* Makes @cgroup the nearest that has the controllers. Lists those that must pass them down. */
static GPtrArray *find_controllers(Cgroup *cgroup, bool cpu, GError **error)
{
	g_autoptr(GPtrArray) ancestors = g_ptr_array_new_with_free_func(g_free);

	for (const char *lacking; (lacking = lacking_controller(cgroup, cpu));) {
		if (!cgroup_ascend(cgroup) || !is_writable(cgroup, "cgroup.subtree_control")) {
			fail(error, EPERM,
			     "the %s controller is not delegated to this user; submit to a mount "
			     "made by root, or have root add it to Delegate= of the unit "
			     "(user@.service)",
			     lacking);
			return NULL;
		}
		g_ptr_array_insert(ancestors, 0, cgroup_path(cgroup, NULL));
	}
	return g_steal_pointer(&ancestors);
}

/* The paths of the cgroups whose controllers must be enabled, from the top down to BASE. */
static GPtrArray *find_base(bool cpu, GError **error)
{
	g_autoptr(Cgroup) cgroup = cgroup_of(getpid(), NULL);

	if (!cgroup) {
		fail(error, ENOTSUP,
		     "cgroup v2 is not mounted; boot with systemd.unified_cgroup_hierarchy=1");
		return NULL;
	}
	if (!check_hierarchy(cpu, error))
		return NULL;
	if (!is_writable(cgroup, NULL) || !is_writable(cgroup, "cgroup.procs") ||
	    !is_writable(cgroup, "cgroup.subtree_control")) {
		fail(error, EPERM, "perfmnt may not change its cgroup, %s; %s", cgroup_name(cgroup),
		     geteuid() == 0
			     ? "mount /sys/fs/cgroup writable, or run perfmnt outside the container"
			     : "submit to a mount made by root, or start it with " DELEGATE);
		return NULL;
	}

	g_autofree char *base = cgroup_path(cgroup, NULL);
	GPtrArray *paths = find_controllers(cgroup, cpu, error);
	if (paths)
		g_ptr_array_add(paths, g_steal_pointer(&base));
	return paths;
}

bool run_cgroup_check(bool cpu, GError **error)
{
	g_autoptr(GPtrArray) paths = find_base(cpu, error);

	return paths != NULL;
}

static int lock_directory(const char *path, int how)
{
	auto_close int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd >= 0 && flock(fd, how | LOCK_NB) == 0 ? g_steal_fd(&fd) : -1;
}

int run_cgroup_lock(const char *path)
{
	return lock_directory(path, LOCK_SH);
}

/* Runs take turns to rearrange BASE. Any user can hold this lock, so the wait is bounded. */
static int lock_base(const char *base)
{
	int fd = lock_directory(base, LOCK_EX);

	for (unsigned i = 0; fd < 0 && errno == EWOULDBLOCK && i < TRIES_MAX; i++) {
		g_usleep(RETRY_US);
		fd = lock_directory(base, LOCK_EX);
	}
	return fd;
}

/* False if some process was still in @from. */
static bool move_processes(const char *from, const char *to)
{
	g_autofree char *text = io_read_value("%s/cgroup.procs", from);
	g_auto(GStrv) pids = g_strsplit(text ? text : "", "\n", -1);

	/* One in another pid namespace shows as 0, which would stand for the writer. */
	for (char **pid = pids; *pid; pid++)
		if (atoi(*pid) > 0)
			cgroup_write(to, "cgroup.procs", *pid, NULL);
	return !*pids;
}

static bool empty_into(const char *from, const char *to)
{
	for (unsigned i = 0; i < TRIES_MAX; i++) {
		if (move_processes(from, to))
			return true;
		g_usleep(i ? RETRY_US : 0);
	}
	return false;
}

static bool make_cgroup(const char *path, GError **error)
{
	return mkdir(path, 0755) == 0 || errno == EEXIST ||
	       fail_errno(error, "cannot create the cgroup %s", path);
}

/* Only the machine's root cgroup, which has no type, may have both processes and controllers. */
static bool vacate(const char *base, GError **error)
{
	g_autofree char *type = io_read_value("%s/cgroup.type", base);
	g_autofree char *others = g_build_filename(base, CGROUP_OTHERS, NULL);

	if (!type)
		return true;
	return make_cgroup(others, error) &&
	       (empty_into(base, others) ||
		fail(error, EBUSY,
		     "the processes in %s cannot be moved; start perfmnt in a cgroup of its own",
		     base));
}

static bool delegate(const char *path, const struct ucred *user, GError **error)
{
	static const char *const files[] = { "cgroup.procs", "cgroup.subtree_control", "." };

	/* These two stay the creator's, and bound the work of removing it. */
	if (!cgroup_write(path, "cgroup.max.depth", "8", error) ||
	    !cgroup_write(path, "cgroup.max.descendants", "1000", error))
		return false;
	for (size_t i = 0; user->uid != geteuid() && i < G_N_ELEMENTS(files); i++) {
		g_autofree char *file = g_build_filename(path, files[i], NULL);

		if (chown(file, user->uid, user->gid) < 0)
			return fail_errno(error, "cannot delegate %s", file);
	}
	return true;
}

char *run_cgroup_create(bool cpu, const struct ucred *supervisor, int *lock_fd, GError **error)
{
	const char *controllers = cpu ? "+memory +cpu" : "+memory";
	g_autoptr(GPtrArray) parents = find_base(cpu, error);

	if (!parents)
		return NULL;

	const char *base = parents->pdata[parents->len - 1];
	auto_close int base_fd G_GNUC_UNUSED = lock_base(base);
	if (!vacate(base, error))
		return NULL;
	for (unsigned i = 0; i < parents->len; i++)
		if (!cgroup_write(parents->pdata[i], "cgroup.subtree_control", controllers, error))
			return NULL;

	g_autofree char *name = g_strdup_printf(RUN_PREFIX "%08x", g_random_int());
	g_autofree char *path = g_build_filename(base, name, NULL);
	g_autofree char *own = g_build_filename(path, "supervisor", NULL);
	g_autofree char *pid = g_strdup_printf("%d", supervisor->pid);
	if (!make_cgroup(path, error))
		return NULL;
	*lock_fd = run_cgroup_lock(path);
	if (cgroup_write(path, "cgroup.subtree_control", controllers, error) &&
	    make_cgroup(own, error) && cgroup_write(own, "cgroup.procs", pid, error) &&
	    delegate(path, supervisor, error))
		return g_steal_pointer(&path);
	return NULL;
}

static bool remove_run(const char *path, bool only_if_unused, const char *home)
{
	g_autofree char *own = g_build_filename(path, "supervisor", NULL);
	auto_close int lock_fd = lock_directory(path, LOCK_EX);

	if (lock_fd < 0 && only_if_unused)
		return false;
	/* The supervisor has yet to write the results, and to publish them. */
	empty_into(own, home);
	return cgroup_remove(path);
}

static GPtrArray *list_runs(const char *base)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GDir) dir = g_dir_open(base, 0, NULL);

	for (const char *name; dir && (name = g_dir_read_name(dir));)
		if (g_str_has_prefix(name, RUN_PREFIX))
			g_ptr_array_add(paths, g_build_filename(base, name, NULL));
	return paths;
}

void run_cgroup_remove(const char *path)
{
	g_autoptr(Cgroup) own = path ? NULL : cgroup_of(getpid(), NULL);
	g_autofree char *base = path  ? g_path_get_dirname(path)
				: own ? cgroup_path(own, NULL)
				      : NULL;

	if (!base || faccessat(AT_FDCWD, base, W_OK, AT_EACCESS) < 0)
		return;

	g_autofree char *others = g_build_filename(base, CGROUP_OTHERS, NULL);
	g_autoptr(GPtrArray) runs = list_runs(base);
	if (runs->len == 0 && access(others, F_OK) < 0)
		return;

	/* Another run may have begun before the lock was had. */
	auto_close int base_fd G_GNUC_UNUSED = lock_base(base);
	g_ptr_array_unref(runs);
	runs = list_runs(base);

	bool vacated = access(others, F_OK) == 0, all_gone = true;
	for (unsigned i = 0; i < runs->len; i++)
		all_gone &= remove_run(runs->pdata[i], g_strcmp0(runs->pdata[i], path) != 0,
				       vacated ? others : base);
	if (vacated && all_gone &&
	    cgroup_write(base, "cgroup.subtree_control", "-memory -cpu", NULL))
		for (unsigned i = 0; i < 3 && empty_into(others, base) && rmdir(others) < 0; i++)
			g_usleep(RETRY_US);
}
