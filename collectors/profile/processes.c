#include "collectors/profile/processes.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/io.h"
#include "util/proc.h"

struct processes {
	pid_t launcher;
	Jits *jits;
	Binaries *binaries;
	/* What is assumed of a process until /proc has been read. */
	SampledProgram defaults;
	/* From a pid to its SampledProcess. */
	GHashTable *live;
};

typedef struct {
	struct perf_event_header header;
	uint32_t pid, parent_pid, tid, parent_tid;
} TaskRecord;

typedef struct {
	struct perf_event_header header;
	uint32_t pid, tid;
	char name[];
} NameRecord;

typedef struct {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, bytes, offset;
	uint32_t major, minor;
	uint64_t inode, generation;
	uint32_t protection, flags;
	char path[];
} MappingRecord;

static void task_free(void *task)
{
	g_free(((SampledTask *)task)->source_of_ring);
	g_free(task);
}

static SampledTask *add_task(SampledProcess *process, pid_t tid, const char *name)
{
	SampledTask *task = g_new0(SampledTask, 1);

	task->process = process;
	g_strlcpy(task->name, name, sizeof(task->name));
	g_hash_table_insert(process->tasks, GINT_TO_POINTER(tid), task);
	return task;
}

static SampledTask *find_task(const SampledProcess *process, pid_t tid)
{
	return process ? g_hash_table_lookup(process->tasks, GINT_TO_POINTER(tid)) : NULL;
}

static SampledTask *adopt_task(SampledProcess *process, pid_t tid)
{
	ProcStat stat;

	return add_task(process, tid,
			proc_read_stat(process->program.pid, tid, &stat) ? stat.name : "");
}

SampledProcess *processes_find(const Processes *processes, pid_t pid)
{
	return g_hash_table_lookup(processes->live, GINT_TO_POINTER(pid));
}

void process_describe(SampledProcess *process)
{
	const SampledTask *leader = find_task(process, process->program.pid);
	ProcessTally *tally = process->tally;

	g_free(tally->name);
	g_free(tally->command);
	tally->name = leader ? g_strdup(leader->name) : g_strdup_printf("%d", tally->pid);
	tally->command = g_strdup(process->command ? process->command : tally->name);
	tally->borrows_command = process->command_origin == COMMAND_INHERITED;
}

static void end_program(Processes *processes, SampledProcess *process, JitEnd how)
{
	/* A runtime with no samples needs a Jit too, to remove the map that it wrote. */
	if (!process->jit && process->program.runtime != RUNTIME_OTHER)
		process->jit = jits_add(processes->jits, &process->program, NULL);
	if (process->jit)
		jit_end(g_steal_pointer(&process->jit), how);
}

static void process_free(void *data)
{
	SampledProcess *process = data;

	program_clear(&process->program);
	g_free(process->command);
	g_array_unref(process->mappings);
	g_hash_table_unref(process->tasks);
	g_free(process);
}

static void end_process(Processes *processes, SampledProcess *process)
{
	end_program(processes, process, JIT_EXITED);
	g_hash_table_remove(processes->live, GINT_TO_POINTER(process->program.pid));
}

/* @parent may be NULL. */
static SampledProcess *add_process(Processes *processes, pid_t pid, const SampledProcess *parent,
				   uint64_t time_ns)
{
	SampledProcess *process = g_new0(SampledProcess, 1),
		       *previous = processes_find(processes, pid);

	process->program = program_copy(parent ? &parent->program : &processes->defaults);
	process->program.pid = process->program.own_pid = pid;
	process->program.runtime = RUNTIME_OTHER;
	process->program.started_unix_ns = clock_to_unix_ns(CLOCK_MONOTONIC, time_ns);
	process->began_ns = time_ns;
	process->command = parent ? g_strdup(parent->command) : NULL;
	process->command_origin = parent ? COMMAND_INHERITED : COMMAND_READ;
	process->followed = parent && parent->followed;
	process->mappings = parent ? g_array_copy(parent->mappings) : mappings_new();
	process->tasks = g_hash_table_new_full(NULL, NULL, NULL, task_free);
	if (previous)
		end_process(processes, previous);
	g_hash_table_insert(processes->live, GINT_TO_POINTER(pid), process);
	return process;
}

Processes *processes_new(pid_t launcher, Jits *jits)
{
	Processes *processes = g_new0(Processes, 1);

	processes->launcher = launcher;
	processes->jits = jits;
	processes->binaries = binaries_new();
	processes->live = g_hash_table_new_full(NULL, NULL, NULL, process_free);
	processes->defaults = (SampledProgram){ .root = root_of_host(), .uid = geteuid() };
	return processes;
}

void processes_free(Processes *processes)
{
	g_hash_table_unref(processes->live);
	binaries_free(processes->binaries);
	program_clear(&processes->defaults);
	g_free(processes);
}

void processes_end_all(Processes *processes, JitEnd how)
{
	GHashTableIter iter;
	void *process;

	g_hash_table_iter_init(&iter, processes->live);
	while (g_hash_table_iter_next(&iter, NULL, &process))
		end_program(processes, process, how);
	g_hash_table_remove_all(processes->live);
}

static bool is_made_at_run_time(const char *path)
{
	static const char *const prefixes[] = {
		"//anon", "[anon",   "[heap",	  "[stack",
		"/SYSV",  "/memfd:", "/dev/zero", "/anon_hugepage"
	};

	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
		if (g_str_has_prefix(path, prefixes[i]))
			return true;
	return !*path;
}

static void add_mapping(Processes *processes, SampledProcess *process, const MappedFile *file)
{
	Mapping mapping = { .start = file->start, .end = file->end, .offset = file->offset };

	if (!is_made_at_run_time(file->path)) {
		mapping.binary = binaries_get(processes->binaries, file, process->program.root);
		program_detect_runtime(&process->program, binary_name(mapping.binary));
	}
	mappings_add(process->mappings, &mapping);
}

static void adopt_mapping(Processes *processes, SampledProcess *process, const char *line)
{
	MappedFile file = { .pid = process->program.pid };
	unsigned major, minor;
	char access[5];
	int path_at = 0;

	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
		   &file.start, &file.end, access, &file.offset, &major, &minor, &file.inode,
		   &path_at) < 7 ||
	    !strchr(access, 'x'))
		return;
	file.device = makedev(major, minor);
	file.path = line + path_at;
	add_mapping(processes, process, &file);
}

void processes_adopt(Processes *processes, pid_t pid)
{
	ProcStat stat;

	if (processes_find(processes, pid) || !proc_read_stat(pid, pid, &stat))
		return;

	SampledProcess *process = add_process(processes, pid, NULL, clock_now_ns());
	process->program.started_unix_ns = clock_to_unix_ns(
		CLOCK_BOOTTIME, stat.start_ticks * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK)));
	process->command = proc_command_line(pid);
	program_refresh(&process->program);

	g_autoptr(GArray) tids = proc_list_threads(pid);
	for (unsigned i = 0; i < tids->len; i++)
		adopt_task(process, g_array_index(tids, pid_t, i));

	g_autofree char *path = g_strdup_printf("/proc/%d/maps", proc_live_thread(pid));
	g_autoptr(GString) maps = io_read_at(AT_FDCWD, path, 256 << 20, NULL);
	for (char *rest = maps ? maps->str : NULL; rest;)
		adopt_mapping(processes, process, strsep(&rest, "\n"));
}

SampledTask *processes_task(Processes *processes, pid_t pid, pid_t tid)
{
	SampledProcess *process = processes_find(processes, pid);
	SampledTask *task = find_task(process, tid);

	if (task || pid == processes->launcher || pid <= 0)
		return task;

	/* The record of its birth was lost, or came while its parent was being attached. */
	processes_adopt(processes, pid);
	process = processes_find(processes, pid);
	task = find_task(process, tid);
	return task || !process ? task : adopt_task(process, tid);
}

static void apply_fork(Processes *processes, const TaskRecord *record, uint64_t time_ns)
{
	pid_t pid = (pid_t)record->pid, parent_pid = (pid_t)record->parent_pid;
	SampledProcess *parent = processes_find(processes, parent_pid),
		       *process = processes_find(processes, pid);
	const SampledTask *creator = find_task(parent, (pid_t)record->parent_tid);

	/* What was adopted after this fork is the same process, and is known better. */
	if (pid != parent_pid && !(process && process->began_ns > time_ns)) {
		if (!parent && parent_pid != processes->launcher)
			return;
		process = add_process(processes, pid, parent, time_ns);
		process->launching = !parent;
	}
	if (process && !find_task(process, (pid_t)record->tid))
		add_task(process, (pid_t)record->tid, creator ? creator->name : "");
}

static void apply_exit(Processes *processes, const TaskRecord *record)
{
	SampledProcess *process = processes_find(processes, (pid_t)record->pid);

	if (!process)
		return;
	g_hash_table_remove(process->tasks, GINT_TO_POINTER(record->tid));
	if (g_hash_table_size(process->tasks) == 0)
		end_process(processes, process);
}

static void apply_exec(Processes *processes, SampledProcess *process, uint64_t time_ns)
{
	end_program(processes, process, JIT_EXITED);
	process->program.runtime = RUNTIME_OTHER;
	process->program.started_unix_ns = clock_to_unix_ns(CLOCK_MONOTONIC, time_ns);
	process->launching = false;
	process->selection = SELECTION_PENDING;
	g_clear_pointer(&process->command, g_free);
	g_array_set_size(process->mappings, 0);
	g_hash_table_remove_all(process->tasks);
	program_refresh(&process->program);
}

static void apply_name(Processes *processes, const NameRecord *record, uint64_t time_ns)
{
	SampledProcess *process = processes_find(processes, (pid_t)record->pid);

	if (!process)
		return;
	if (record->header.misc & PERF_RECORD_MISC_COMM_EXEC)
		apply_exec(processes, process, time_ns);

	SampledTask *task = find_task(process, (pid_t)record->tid);
	if (!task)
		task = add_task(process, (pid_t)record->tid, "");
	g_strlcpy(task->name, record->name, sizeof(task->name));
	task->frame = NULL;
}

/* An exec is reported before its arguments are in place, so they may take several tries. */
static void read_command(SampledProcess *process, const char *mapped_path)
{
	char *command = proc_command_line(process->program.pid);

	if (!command && process->command)
		return;
	g_free(process->command);
	process->command = command ? command : g_strdup(mapped_path);
	process->command_origin = command ? COMMAND_READ : COMMAND_GUESSED;
	process->selection = SELECTION_PENDING;
	/* A tally from before the exec still has the parent's command line. */
	if (process->tally && process->tally->borrows_command)
		process_describe(process);
}

static void apply_mapping(Processes *processes, const MappingRecord *record, uint64_t time_ns)
{
	SampledProcess *process = processes_find(processes, (pid_t)record->pid);
	const MappedFile file = { .pid = (pid_t)record->pid,
				  .start = record->start,
				  .end = record->start + record->bytes,
				  .offset = record->offset,
				  .device = makedev(record->major, record->minor),
				  .inode = record->inode,
				  .path = record->path,
				  .mapped_unix_ns = clock_to_unix_ns(CLOCK_MONOTONIC, time_ns) };

	if (!process)
		return;
	if (!process->command || process->command_origin == COMMAND_GUESSED)
		read_command(process, file.path);
	add_mapping(processes, process, &file);
}

void processes_apply(Processes *processes, const struct perf_event_header *record, uint64_t time_ns)
{
	if (record->type == PERF_RECORD_FORK)
		apply_fork(processes, (const TaskRecord *)record, time_ns);
	else if (record->type == PERF_RECORD_EXIT)
		apply_exit(processes, (const TaskRecord *)record);
	else if (record->type == PERF_RECORD_COMM)
		apply_name(processes, (const NameRecord *)record, time_ns);
	else if (record->type == PERF_RECORD_MMAP2)
		apply_mapping(processes, (const MappingRecord *)record, time_ns);
}
