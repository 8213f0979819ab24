#include "runner/resources/isolate.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/error.h"
#include "util/io.h"
#include "util/proc.h"
#include "util/topology.h"

/* A line is a thread's id, its start time, the CPUs that it had, and those that it was given. */
#define JOURNAL "/run/perfmnt-isolate"
#define JOURNAL_BYTES_MAX (1 << 30)
/* The kernel's PROC_PID_INIT_INO. */
#define FIRST_PID_NAMESPACE 0xeffffffc
#define KTHREADD_PID 2
/* A thread may start another between the listing and its own turn, so there are several rounds. */
#define ROUNDS_MAX 8
#define ANCESTORS_MAX 1000

typedef struct {
	pid_t pid, tid;
	ProcStat stat;
	CpuList cpus;
} LiveThread;

typedef struct {
	uint64_t start_ticks;
	CpuList had, given;
} SavedAffinity;

bool isolate_check(GError **error)
{
	struct stat namespace;

	if (geteuid() != 0)
		return fail(error, EPERM,
			    "only root can move other users' programs; run as root, or submit to a "
			    "mount made by root");
	if (stat("/proc/self/ns/pid", &namespace) == 0 && namespace.st_ino != FIRST_PID_NAMESPACE)
		return fail(
			error, ENOTSUP,
			"programs outside this container cannot be moved; run perfmnt on the host");
	return true;
}

CpuList isolate_rest(const CpuList *cpus)
{
	CpuList rest = topology_of_host()->online;

	cpu_list_subtract(&rest, &topology_of_host()->isolated);
	cpu_list_subtract(&rest, cpus);
	return rest;
}

/* Of LiveThread: all but the kernel's own. */
static GArray *list_threads(void)
{
	GArray *threads = g_array_new(FALSE, FALSE, sizeof(LiveThread));
	g_autoptr(GArray) pids = proc_list_processes();

	for (unsigned i = 0; i < pids->len; i++) {
		LiveThread thread = { .pid = g_array_index(pids, pid_t, i) };
		g_autoptr(GArray) tids = proc_list_threads(thread.pid);

		for (unsigned j = 0; j < tids->len && thread.pid != KTHREADD_PID; j++) {
			thread.tid = g_array_index(tids, pid_t, j);
			if (proc_read_stat(thread.pid, thread.tid, &thread.stat) &&
			    thread.stat.parent != KTHREADD_PID &&
			    cpu_list_get_affinity(&thread.cpus, thread.tid))
				g_array_append_val(threads, thread);
		}
	}
	return threads;
}

static CpuList affinity_without(const LiveThread *thread, const CpuList *cpus, pid_t supervisor)
{
	CpuList left = thread->cpus;

	if (thread->pid != supervisor)
		cpu_list_subtract(&left, cpus);
	return cpu_list_is_empty(&left) ? isolate_rest(cpus) : left;
}

static void append_entry(GString *lines, const LiveThread *thread, const CpuList *given)
{
	g_autofree char *had_text = cpu_list_format(&thread->cpus);
	g_autofree char *given_text = cpu_list_format(given);

	g_string_append_printf(lines, "%d %" PRIu64 " %s %s\n", thread->tid,
			       thread->stat.start_ticks, had_text, given_text);
}

bool isolate_begin(int journal_fd, const CpuList *cpus, pid_t supervisor, GString *stuck,
		   GError **error)
{
	bool moved = true;

	for (unsigned round = 0; moved && round < ROUNDS_MAX; round++) {
		g_autoptr(GArray) threads = list_threads();
		g_autoptr(GString) lines = g_string_new(NULL);

		/* After the first round, a thread that is off the CPUs may have inherited that. */
		for (unsigned i = 0; i < threads->len; i++) {
			const LiveThread *thread = &g_array_index(threads, LiveThread, i);
			CpuList given = affinity_without(thread, cpus, supervisor);

			if (round == 0 || !cpu_list_equal(&given, &thread->cpus))
				append_entry(lines, thread, &given);
		}
		if (!io_write_all(journal_fd, lines->str, lines->len))
			return fail_errno(error, "cannot write " JOURNAL);

		moved = false;
		for (unsigned i = 0; i < threads->len; i++) {
			const LiveThread *thread = &g_array_index(threads, LiveThread, i);
			CpuList given = affinity_without(thread, cpus, supervisor);

			if (cpu_list_equal(&given, &thread->cpus))
				continue;
			if (cpu_list_set_affinity(&given, thread->tid))
				moved = true;
			else if (errno != ESRCH)
				g_string_printf(stuck, "%s (pid %d)", thread->stat.name,
						thread->pid);
		}
	}
	return true;
}

/* SavedAffinity by tid. A last line that was cut short is of a thread that was not yet moved. */
static GHashTable *read_journal(int fd)
{
	GHashTable *saved = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GString) text = io_read_fd(fd, JOURNAL, JOURNAL_BYTES_MAX, NULL);
	g_auto(GStrv) lines = g_strsplit(text ? text->str : "", "\n", -1);

	for (char **line = lines; line[0] && line[1]; line++) {
		g_auto(GStrv) fields = g_strsplit(*line, " ", -1);
		SavedAffinity entry;

		if (g_strv_length(fields) != 4 || !cpu_list_parse(&entry.had, fields[2], NULL) ||
		    !cpu_list_parse(&entry.given, fields[3], NULL))
			continue;
		entry.start_ticks = g_ascii_strtoull(fields[1], NULL, 10);
		g_hash_table_insert(saved, GINT_TO_POINTER(atoi(fields[0])),
				    g_memdup2(&entry, sizeof(entry)));
	}
	return saved;
}

/* The thread's own entry. One that started later has inherited that of its nearest ancestor. */
static const SavedAffinity *find_saved(GHashTable *saved, const LiveThread *thread)
{
	pid_t pid = thread->pid, tid = thread->tid;
	ProcStat stat = thread->stat;

	for (unsigned i = 0; i < ANCESTORS_MAX; i++) {
		const SavedAffinity *entry = g_hash_table_lookup(saved, GINT_TO_POINTER(tid));

		if (entry && entry->start_ticks == stat.start_ticks)
			return entry;
		pid = tid = tid == pid ? stat.parent : pid;
		if (!proc_read_stat(pid, tid, &stat))
			break;
	}
	return NULL;
}

/* False for a thread that has chosen other CPUs in the meantime, and is to keep them. */
static bool has_given_cpus(const SavedAffinity *entry, const CpuList *now, const CpuList *online)
{
	CpuList given = entry->given;

	cpu_list_intersect(&given, online);
	/* One that had to leave all of its CPUs has those of the rest that its cpuset allows. */
	if (!cpu_list_overlaps(&entry->had, &given))
		cpu_list_intersect(&given, now);
	return cpu_list_equal(&given, now);
}

/* A thread that was never pinned must also get CPUs that come online, or join its cpuset, later. */
static bool give_back(pid_t tid, const CpuList *had)
{
	CpuList cpus;

	memset(&cpus, 0xff, sizeof(cpus));
	if (cpu_list_equal(had, &topology_of_host()->online))
		return cpu_list_set_affinity(&cpus, tid);
	return cpu_list_set_affinity(had, tid);
}

static void restore(int journal_fd)
{
	g_autoptr(GHashTable) saved = read_journal(journal_fd);
	g_autofree Topology *topology = topology_load(TOPOLOGY_SYSTEM_DIR);
	bool moved = g_hash_table_size(saved) > 0;

	for (unsigned round = 0; moved && round < ROUNDS_MAX; round++) {
		g_autoptr(GArray) threads = list_threads();

		moved = false;
		for (unsigned i = 0; i < threads->len; i++) {
			const LiveThread *thread = &g_array_index(threads, LiveThread, i);
			const SavedAffinity *entry = find_saved(saved, thread);

			if (entry && !cpu_list_equal(&entry->had, &entry->given) &&
			    has_given_cpus(entry, &thread->cpus, &topology->online))
				moved |= give_back(thread->tid, &entry->had);
		}
	}
}

static int lock_journal(int flags, GError **error)
{
	auto_close int fd = open(JOURNAL, flags | O_RDWR | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);

	if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0) {
		restore(fd);
		if (ftruncate(fd, 0) == 0)
			return g_steal_fd(&fd);
	}
	fail_errno(error, "cannot use " JOURNAL);
	return -1;
}

int isolate_lock(GError **error)
{
	return lock_journal(O_CREAT, error);
}

void isolate_undo(void)
{
	/* The ids in it mean something else in a container that shares /run. */
	auto_close int fd G_GNUC_UNUSED = isolate_check(NULL) ? lock_journal(0, NULL) : -1;
}
