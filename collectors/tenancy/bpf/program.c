#include "collectors/tenancy/bpf/program.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <glib-unix.h>
#include <unistd.h>

#include "collectors/perf/perf-event.h"
#include "collectors/tenancy/bpf/object.h"
#include "collectors/tenancy/bpf/waits-program.h"
#include "util/error.h"
#include "util/io.h"

typedef struct {
	BpfEvent event;
	CpuList cpus;
} CpuCounter;

struct loaded_program {
	Viewer viewer;
	BpfReceive *receive;
	void *data;

	/* NULL unless waits are being recorded. */
	WaitsProgram *waits;
	/* The rest is NULL or 0 unless it is loaded. */
	BpfObject *object;
	struct ring_buffer *ring;
	unsigned source;
	/* The keys of the threads that may have run since they were last looked up. */
	GHashTable *active;
	CpuCounter counters[BPF_COUNTERS_MAX];
	/* As the object's counts were last sent. */
	struct counts *sent;
};

/* Zeroed with memset(), as its padding may go to another user. */
static void start_message(BpfMessage *message, BpfMessageKind kind)
{
	memset(message, 0, sizeof(*message));
	message->kind = kind;
}

static void send_thread(const BpfProgram *program, enum report_kind kind,
			const struct thread *thread)
{
	BpfMessage message;

	start_message(&message, BPF_MESSAGE_THREAD);
	message.thread.kind = kind;
	message.thread.thread = *thread;
	program->receive(program->data, &message);
}

static int on_report(void *data, void *bytes, G_GNUC_UNUSED size_t size)
{
	const struct report *report = bytes;
	BpfProgram *program = data;

	if (report->kind == REPORT_ACTIVE)
		g_hash_table_add(program->active, g_memdup2(&report->key, sizeof(report->key)));
	else if (report->kind == REPORT_EXITED || report->kind == REPORT_HIDDEN)
		g_hash_table_remove(program->active, &report->key);
	send_thread(program, report->kind, &report->thread);
	return 0;
}

static gboolean on_readable(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
	ring_buffer__consume(((BpfProgram *)data)->ring);
	return G_SOURCE_CONTINUE;
}

static void unload(BpfProgram *program)
{
	g_clear_handle_id(&program->source, g_source_remove);
	g_clear_pointer(&program->ring, ring_buffer__free);
	g_clear_pointer(&program->object, object_free);
	g_clear_pointer(&program->active, g_hash_table_unref);
	g_clear_pointer(&program->sent, g_free);
}

static bool load(BpfProgram *program, bool attaches, GError **error)
{
	unload(program);

	g_autoptr(BpfObject) object = object_new(program->viewer.uid, attaches, error);
	if (!object)
		return false;
	program->ring = ring_buffer__new(object->reports_fd, on_report, program, NULL);
	if (!program->ring)
		return fail_errno(error, "cannot read the program's reports");
	program->source = g_unix_fd_add(object->reports_fd, G_IO_IN, on_readable, program);
	program->active = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	program->sent = g_new0(struct counts, (size_t)object->cpu_count * BPF_TREES_MAX);
	program->object = g_steal_pointer(&object);
	return true;
}

static bool add_root(BpfProgram *program, const BpfRequest *request, int kind, GError **error)
{
	return object_add_root(program->object->object, program->viewer, request->pid,
			       (struct root){ .tree = request->tree, .kind = kind }, error);
}

static bool follow(BpfProgram *program, const BpfRequest *request, GError **error)
{
	const BpfObject *object = program->object;

	for (unsigned cpu = 0; cpu < object->cpu_count; cpu++) {
		unsigned index = request->tree * object->cpu_count + cpu;

		object->cpus[cpu].pinned |= cpu_list_has(&request->cpus, cpu);
		object->counts[index] = program->sent[index] = (struct counts){ 0 };
	}
	return add_root(program, request, ROOT_LAUNCHER, error);
}

static struct perf_event_attr attr_of(const BpfEvent *event)
{
	return (struct perf_event_attr){
		.type = event->type,
		.config = event->config,
		.config1 = event->config1,
		.config2 = event->config2,
		.exclude_user = !!event->exclude_user,
		.exclude_kernel = !!event->exclude_kernel,
		.exclude_hv = !!event->exclude_hv,
		.exclude_guest = !!event->exclude_guest,
	};
}

/*
 * The event is pinned, so that it never takes turns: it counts, or reading it fails. The map keeps
 * it open, so it takes no descriptor. A CPU that is offline is no error.
 */
static bool open_counter(const BpfProgram *program, unsigned number, unsigned cpu)
{
	struct perf_event_attr attr = attr_of(&program->counters[number].event);
	unsigned index = number * program->object->cpu_count + cpu;
	uint64_t value;

	attr.pinned = 1;

	auto_close int fd = perf_event_open_fd(&attr, -1, (int)cpu);
	if (fd < 0)
		return errno == ENODEV;
	errno = EBUSY;
	return read(fd, &value, sizeof(value)) > 0 &&
	       bpf_map_update_elem(program->object->events_fd, &index, &fd, BPF_ANY) == 0;
}

static bool count(BpfProgram *program, const BpfRequest *request, uint64_t *number, GError **error)
{
	volatile struct control *control = program->object->control;
	const BpfEvent *event = &request->event;
	/* /proc shows anybody's page faults. */
	bool faults =
		event->type == PERF_TYPE_SOFTWARE && event->config == PERF_COUNT_SW_PAGE_FAULTS;

	for (*number = 0; *number < control->counters; ++*number)
		if (memcmp(&program->counters[*number].event, event, sizeof(*event)) == 0)
			return true;
	if (*number == BPF_COUNTERS_MAX)
		return fail(error, EFBIG, "BPF reads at most %d counters", BPF_COUNTERS_MAX);
	if (!faults && !viewer_may_count(program->viewer, attr_of(event),
					 cpu_list_next(&request->cpus, 0), error))
		return false;
	program->counters[*number] = (CpuCounter){ *event, request->cpus };
	for (unsigned cpu = 0; cpu < program->object->cpu_count; cpu++)
		if (cpu_list_has(&request->cpus, cpu) && !open_counter(program, *number, cpu))
			return fail_errno(error, "cannot open a counter on CPU %u", cpu);
	if (faults)
		control->faults_counter = *number;
	control->counters++;
	return true;
}

static void reopen_stopped_counters(const BpfProgram *program)
{
	const BpfObject *object = program->object;

	for (unsigned cpu = 0; cpu < object->cpu_count; cpu++) {
		unsigned stopped = object->cpus[cpu].stopped;

		if (!stopped)
			continue;
		for (unsigned i = 0; i < object->control->counters; i++)
			if (stopped & 1U << i)
				open_counter(program, i, cpu);
		object->cpus[cpu].stopped = 0;
	}
}

/* A CPU that seems to run other work may run a watched thread, if that switch was not seen. */
static void settle_cpus(const BpfObject *object, Settle settle)
{
	for (unsigned cpu = 0; cpu < object->cpu_count; cpu++) {
		unsigned occupant = object->cpus[cpu].occupant;
		bool others_too = settle == SETTLE_ALL || object->cpus[cpu].pinned;

		if (occupant == OCCUPANT_WATCHED || (others_too && occupant != OCCUPANT_IDLE))
			object_settle(object, cpu);
	}
}

static void send_active_threads(BpfProgram *program)
{
	g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct thread));
	GHashTableIter iter;
	void *key;

	for (g_hash_table_iter_init(&iter, program->active);
	     g_hash_table_iter_next(&iter, &key, NULL);) {
		struct thread thread;
		bool lives = bpf_map_lookup_elem(program->object->threads_fd, key, &thread) == 0;

		if (lives)
			g_array_append_val(found, thread);
		/* A thread is reported only once an epoch, so one that has been stays listed. */
		if (!lives || thread.epoch != program->object->control->epoch)
			g_hash_table_iter_remove(&iter);
	}
	/* The stays that ended before the look-ups go first. */
	ring_buffer__consume(program->ring);
	for (unsigned i = 0; i < found->len; i++)
		send_thread(program, REPORT_ACTIVE, &g_array_index(found, struct thread, i));
}

static void send_changed_counts(const BpfProgram *program, unsigned tree)
{
	const BpfObject *object = program->object;
	BpfMessage message;

	start_message(&message, BPF_MESSAGE_COUNT);
	message.count.tree = tree;
	for (unsigned cpu = 0; cpu < object->cpu_count; cpu++) {
		for (unsigned i = 0; i < object->control->counters; i++) {
			struct count total = object->counts[tree * object->cpu_count + cpu].of[i];
			struct count *sent = &program->sent[tree * object->cpu_count + cpu].of[i];

			if (total.value == sent->value && total.enabled_ns == sent->enabled_ns)
				continue;
			message.count.cpu = cpu;
			message.count.counter = i;
			message.count.total = *sent = total;
			program->receive(program->data, &message);
		}
	}
}

static uint64_t read_tree(BpfProgram *program, unsigned tree, Settle settle)
{
	if (settle != SETTLE_NONE) {
		program->object->control->epoch++;
		settle_cpus(program->object, settle);
	}
	ring_buffer__consume(program->ring);
	if (settle != SETTLE_NONE)
		send_active_threads(program);
	send_changed_counts(program, tree);
	reopen_stopped_counters(program);
	return object_lost(program->object);
}

static bool handle_waits(BpfProgram *program, const BpfRequest *request, uint64_t *value,
			 GError **error)
{
	if (request->kind != BPF_REQUEST_WAITS_READ)
		g_clear_pointer(&program->waits, waits_program_free);
	if (request->kind == BPF_REQUEST_WAITS_START) {
		program->waits = waits_program_new(program->viewer, request, error);
		return program->waits;
	}
	if (program->waits)
		*value = waits_program_read(program->waits, program->receive, program->data);
	return true;
}

bool program_handle(BpfProgram *program, const BpfRequest *request, uint64_t *value, GError **error)
{
	*value = 0;
	if (request->kind == BPF_REQUEST_LOAD)
		return load(program, request->attaches, error);
	if (request->kind >= BPF_REQUEST_WAITS_START && request->kind <= BPF_REQUEST_WAITS_STOP)
		return handle_waits(program, request, value, error);
	if (!program->object || request->tree >= BPF_TREES_MAX)
		return fail(error, EINVAL, "the program is not loaded, or has no such tree");

	switch (request->kind) {
	case BPF_REQUEST_UNLOAD:
		unload(program);
		return true;
	case BPF_REQUEST_FOLLOW:
		return follow(program, request, error);
	case BPF_REQUEST_UNFOLLOW:
		bpf_map_delete_elem(program->object->roots_fd, &request->pid);
		return true;
	case BPF_REQUEST_ATTACH:
		return add_root(program, request, ROOT_ATTACHED, error);
	case BPF_REQUEST_COUNT:
		return count(program, request, value, error);
	case BPF_REQUEST_READ:
		*value = read_tree(program, request->tree, request->settle);
		return true;
	default:
		return fail(error, EINVAL, "there is no such request");
	}
}

BpfProgram *program_new(Viewer viewer, BpfReceive *receive, void *data)
{
	BpfProgram *program = g_new0(BpfProgram, 1);

	program->viewer = viewer;
	program->receive = receive;
	program->data = data;
	return program;
}

void program_free(BpfProgram *program)
{
	if (!program)
		return;
	unload(program);
	waits_program_free(program->waits);
	g_free(program);
}
