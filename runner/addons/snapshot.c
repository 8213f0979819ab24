/* `snapshot`: the memory maps of a server or of attached processes, and the threads of JVMs. */
#include "collectors/jvm/jvm.h"
#include "runner/addons/addon.h"
#include "util/background.h"
#include "util/io.h"
#include "util/proc.h"
#include "util/text.h"

#define PROCESSES_MAX 64
#define SMAPS_BYTES_MAX (256 << 20)

typedef struct {
	AddonContext *context;
	/* Of pid_t: the launcher or the attached processes, and at the end their descendants. */
	GArray *pids;
	bool taken;
	/* Why it could not be stored. */
	GError *fault;
} Snapshot;

typedef struct {
	pid_t pid;
	uint64_t rss_bytes;
	/* Of its files' names. The largest process, which is what people look for, has none. */
	char suffix[16];
	GError *dump_error;
} SnapshotProcess;

static bool snapshot_wanted(const Settings *settings, IterationKind kind)
{
	return settings->snapshot && (kind == KIND_SNAPSHOT || settings->attach);
}

static void *snapshot_start(AddonContext *context, G_GNUC_UNUSED GError **error)
{
	Snapshot *snapshot = g_new(Snapshot, 1);

	*snapshot = (Snapshot){ context, g_array_new(FALSE, FALSE, sizeof(pid_t)), false, NULL };
	return snapshot;
}

static void snapshot_process(void *state, pid_t pid)
{
	Snapshot *snapshot = state;

	pid_t root = snapshot->context->launcher ? snapshot->context->launcher : pid;

	g_array_append_val(snapshot->pids, root);
}

static void add_process(GArray *processes, pid_t pid)
{
	g_autofree char *status = io_read_value("/proc/%d/status", pid);
	g_autofree char *rss_kib = status ? proc_status_field(status, "VmRSS") : NULL;

	if (!rss_kib)
		return;
	for (unsigned i = 0; i < processes->len; i++)
		if (g_array_index(processes, SnapshotProcess, i).pid == pid)
			return;

	SnapshotProcess process = { .pid = pid,
				    .rss_bytes = g_ascii_strtoull(rss_kib, NULL, 10) << 10 };
	g_array_append_val(processes, process);
}

static int compare_largest_first(const void *a, const void *b)
{
	const SnapshotProcess *one = a, *other = b;

	return (one->rss_bytes < other->rss_bytes) - (one->rss_bytes > other->rss_bytes);
}

static GArray *list_processes(const Snapshot *snapshot)
{
	GArray *processes = g_array_new(FALSE, FALSE, sizeof(SnapshotProcess));
	ProcessTree *tree = process_tree_new();

	process_tree_add_descendants(tree, snapshot->pids, NULL);
	process_tree_free(tree);
	for (unsigned i = 0; i < snapshot->pids->len; i++)
		if (g_array_index(snapshot->pids, pid_t, i) != snapshot->context->launcher)
			add_process(processes, g_array_index(snapshot->pids, pid_t, i));
	g_array_sort(processes, compare_largest_first);
	if (processes->len > PROCESSES_MAX) {
		iteration_warn(snapshot->context->it, "snapshot-limit",
			       "the snapshot has only the %d largest of %u processes",
			       PROCESSES_MAX, processes->len);
		g_array_set_size(processes, PROCESSES_MAX);
	}
	for (unsigned i = 1; i < processes->len; i++) {
		SnapshotProcess *process = &g_array_index(processes, SnapshotProcess, i);

		g_snprintf(process->suffix, sizeof(process->suffix), ".%d", process->pid);
	}
	return processes;
}

static void store(Snapshot *snapshot, const char *name, const char *suffix, const GString *text)
{
	const AddonContext *context = snapshot->context;
	g_autofree char *path =
		g_strdup_printf("iterations/%u/snapshot/%s%s", context->it->number, name, suffix);

	if (!snapshot->fault)
		io_write_at(context->run_dir_fd, path, text->str, text->len, &snapshot->fault);
}

static void store_smaps(Snapshot *snapshot, const SnapshotProcess *process)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/smaps", process->pid);
	g_autoptr(GError) error = NULL;
	g_autoptr(GString) smaps = io_read_at(AT_FDCWD, path, SMAPS_BYTES_MAX, &error);

	if (smaps)
		store(snapshot, "smaps", process->suffix, smaps);
	else
		iteration_warn(snapshot->context->it, "snapshot-smaps",
			       "the snapshot lacks a memory map: %s", error->message);
}

static void *fetch_dump(void *data)
{
	SnapshotProcess *process = data;

	return jvm_thread_dump(process->pid, &process->dump_error);
}

static void store_dump(Snapshot *snapshot, SnapshotProcess *process)
{
	JvmKind kind = jvm_kind(process->pid);

	if (kind == JVM_NONE)
		return;

	g_autoptr(GString) dump = background_call(fetch_dump, process);
	g_autoptr(GError) error = g_steal_pointer(&process->dump_error);
	if (dump)
		store(snapshot, kind == JVM_OPENJ9 ? "javacore" : "thread-dump", process->suffix,
		      dump);
	else
		iteration_warn(snapshot->context->it, "snapshot-dump",
			       "the snapshot lacks a thread dump: %s", error->message);
}

static void add_row(GString *table, const SnapshotProcess *process)
{
	g_autofree char *command = proc_command_line(process->pid);

	g_string_append_printf(table, "%d\t%" G_GUINT64_FORMAT "\t", process->pid,
			       process->rss_bytes);
	text_append_cell(table, command ? command : "NA");
	g_string_append_c(table, '\n');
}

static void snapshot_stopping(void *state)
{
	Snapshot *snapshot = state;
	g_autoptr(GArray) processes = list_processes(snapshot);
	g_autoptr(GString) table = g_string_new("pid\trss_bytes\tcommand\n");

	if (processes->len == 0)
		return;
	/* All maps come first, as a dump makes a JVM start a thread and take memory. */
	for (unsigned i = 0; i < processes->len; i++) {
		add_row(table, &g_array_index(processes, SnapshotProcess, i));
		store_smaps(snapshot, &g_array_index(processes, SnapshotProcess, i));
	}
	for (unsigned i = 0; i < processes->len && !*snapshot->context->cancelled; i++)
		store_dump(snapshot, &g_array_index(processes, SnapshotProcess, i));
	store(snapshot, "processes.tsv", "", table);
	snapshot->taken = true;
}

static bool snapshot_finish(void *state, GError **error)
{
	Snapshot *snapshot = state;

	if (snapshot->fault) {
		g_propagate_error(error, g_steal_pointer(&snapshot->fault));
		return false;
	}
	if (!snapshot->taken)
		iteration_warn(snapshot->context->it, "snapshot-none",
			       "there is no snapshot, because every process had exited by the end");
	return true;
}

static void snapshot_destroy(void *state)
{
	Snapshot *snapshot = state;

	g_array_unref(snapshot->pids);
	g_clear_error(&snapshot->fault);
	g_free(snapshot);
}

const Addon snapshot_addon = {
	.name = "snapshot",
	.wanted = snapshot_wanted,
	.start = snapshot_start,
	.process = snapshot_process,
	.stopping = snapshot_stopping,
	.finish = snapshot_finish,
	.destroy = snapshot_destroy,
};
