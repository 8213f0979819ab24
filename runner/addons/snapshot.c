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
	/* Of pid_t: the launcher's command, or the attached processes. */
	GArray *roots;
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
} Subject;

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

	g_array_append_val(snapshot->roots, pid);
}

static void add_subject(GArray *subjects, pid_t pid)
{
	g_autofree char *status = io_read_value("/proc/%d/status", pid);
	g_autofree char *rss_kib = status ? proc_status_field(status, "VmRSS") : NULL;

	if (!rss_kib)
		return;
	for (unsigned i = 0; i < subjects->len; i++)
		if (g_array_index(subjects, Subject, i).pid == pid)
			return;

	Subject subject = { .pid = pid, .rss_bytes = g_ascii_strtoull(rss_kib, NULL, 10) << 10 };
	g_array_append_val(subjects, subject);
}

static void add_descendants(GArray *subjects, pid_t pid)
{
	g_autoptr(GArray) pids = proc_list_descendants(pid);

	for (unsigned i = 0; i < pids->len; i++)
		add_subject(subjects, g_array_index(pids, pid_t, i));
}

static int compare_largest_first(const void *a, const void *b)
{
	const Subject *one = a, *other = b;

	return (one->rss_bytes < other->rss_bytes) - (one->rss_bytes > other->rss_bytes);
}

static GArray *list_subjects(const Snapshot *snapshot)
{
	GArray *subjects = g_array_new(FALSE, FALSE, sizeof(Subject));
	pid_t launcher = snapshot->context->launcher;

	if (launcher)
		add_descendants(subjects, launcher);
	for (unsigned i = 0; !launcher && i < snapshot->roots->len; i++) {
		add_subject(subjects, g_array_index(snapshot->roots, pid_t, i));
		add_descendants(subjects, g_array_index(snapshot->roots, pid_t, i));
	}
	g_array_sort(subjects, compare_largest_first);
	if (subjects->len > PROCESSES_MAX) {
		iteration_warn(snapshot->context->it, "snapshot-limit",
			       "the snapshot has only the %d largest of %u processes",
			       PROCESSES_MAX, subjects->len);
		g_array_set_size(subjects, PROCESSES_MAX);
	}
	for (unsigned i = 1; i < subjects->len; i++) {
		Subject *subject = &g_array_index(subjects, Subject, i);

		g_snprintf(subject->suffix, sizeof(subject->suffix), ".%d", subject->pid);
	}
	return subjects;
}

static void store(Snapshot *snapshot, const char *name, const char *suffix, const GString *text)
{
	const AddonContext *context = snapshot->context;
	g_autofree char *path =
		g_strdup_printf("iterations/%u/snapshot/%s%s", context->it->number, name, suffix);

	if (!snapshot->fault)
		io_write_at(context->run_dir_fd, path, text->str, text->len, &snapshot->fault);
}

static void store_smaps(Snapshot *snapshot, const Subject *subject)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/smaps", subject->pid);
	g_autoptr(GError) error = NULL;
	g_autoptr(GString) smaps = io_read_at(AT_FDCWD, path, SMAPS_BYTES_MAX, &error);

	if (smaps)
		store(snapshot, "smaps", subject->suffix, smaps);
	else
		iteration_warn(snapshot->context->it, "snapshot-smaps",
			       "the snapshot lacks a memory map: %s", error->message);
}

static void *fetch_dump(void *data)
{
	Subject *subject = data;

	return jvm_thread_dump(subject->pid, &subject->dump_error);
}

static void store_dump(Snapshot *snapshot, Subject *subject)
{
	JvmKind kind = jvm_kind(subject->pid);

	if (kind == JVM_NONE)
		return;

	g_autoptr(GString) dump = background_call(fetch_dump, subject);
	g_autoptr(GError) error = g_steal_pointer(&subject->dump_error);
	if (dump)
		store(snapshot, kind == JVM_OPENJ9 ? "javacore" : "thread-dump", subject->suffix,
		      dump);
	else
		iteration_warn(snapshot->context->it, "snapshot-dump",
			       "the snapshot lacks a thread dump: %s", error->message);
}

static void add_row(GString *table, const Subject *subject)
{
	g_autofree char *command = proc_command_line(subject->pid);

	g_string_append_printf(table, "%d\t%" G_GUINT64_FORMAT "\t", subject->pid,
			       subject->rss_bytes);
	text_append_cell(table, command ? command : "NA");
	g_string_append_c(table, '\n');
}

static void snapshot_stopping(void *state)
{
	Snapshot *snapshot = state;
	g_autoptr(GArray) subjects = list_subjects(snapshot);
	g_autoptr(GString) table = g_string_new("pid\trss_bytes\tcommand\n");

	if (subjects->len == 0)
		return;
	/* All maps come first, as a dump makes a JVM start a thread and take memory. */
	for (unsigned i = 0; i < subjects->len; i++) {
		add_row(table, &g_array_index(subjects, Subject, i));
		store_smaps(snapshot, &g_array_index(subjects, Subject, i));
	}
	for (unsigned i = 0; i < subjects->len && !*snapshot->context->cancelled; i++)
		store_dump(snapshot, &g_array_index(subjects, Subject, i));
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

	g_array_unref(snapshot->roots);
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
