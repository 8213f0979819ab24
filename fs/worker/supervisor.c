#include <glib-unix.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "collectors/tenancy/bpf/session.h"
#include "fs/worker/origin.h"
#include "fs/worker/roles.h"
#include "runner/kept-files.h"
#include "runner/leftovers.h"
#include "runner/resources/resources.h"
#include "runner/run.h"

/* An upper bound on the bytes that a file adds to a message beside its path and its text. */
#define FRAMING_BYTES 32

typedef struct {
	Wire *wire;
	/* The daemon's WIRE_START or WIRE_RECOVER, once it has come. */
	GVariant *request;
	/* NULL before and after the run. */
	Run *run;
	bool interrupted;
} Supervisor;

static void send_views(Supervisor *supervisor, ViewGroup group)
{
	g_autoptr(FileSet) files = file_set_new();
	size_t room = WIRE_BYTES_MAX - FRAMING_BYTES;
	GVariantBuilder sent;

	if (supervisor->run)
		(group == GROUP_VIEWS ? run_render_views : run_render_results)(supervisor->run,
									       files);
	g_variant_builder_init(&sent, G_VARIANT_TYPE("a(ayay)"));
	for (unsigned i = 0; i < files->len; i++) {
		const RenderedFile *file = files->pdata[i];
		size_t size = strlen(file->path) + file->text->len + FRAMING_BYTES;

		/* A file that is too large to send is shown from the store once the run ends. */
		if (size > room)
			continue;
		room -= size;
		g_variant_builder_add(&sent, "(^ay@ay)", file->path,
				      wire_bytes(file->text->str, file->text->len));
	}
	wire_send(supervisor->wire, WIRE_VIEWS, g_variant_new("(ua(ayay))", group, &sent));
}

static void on_message(void *data, WireKind kind, GVariant *body)
{
	Supervisor *supervisor = data;

	if (kind == WIRE_START || kind == WIRE_RECOVER)
		supervisor->request = g_variant_ref(body);
	else if (kind == WIRE_ASK)
		send_views(supervisor, g_variant_get_uint32(body));
	else if (kind == WIRE_END && supervisor->run)
		run_request_end(supervisor->run, g_variant_get_uint32(body));
}

static void interrupt(void *data)
{
	Supervisor *supervisor = data;

	supervisor->interrupted = true;
	if (supervisor->run)
		run_request_end(supervisor->run, END_INTERRUPT);
}

static gboolean on_signal(void *supervisor)
{
	interrupt(supervisor);
	return G_SOURCE_CONTINUE;
}

/* False if the daemon has gone. Later messages stay in the socket until the run can take them. */
static bool await_request(Supervisor *supervisor)
{
	static const WireEvents events = { on_message, interrupt };

	supervisor->wire = wire_new(WORKER_WIRE_FD, &events, supervisor);
	while (!supervisor->request && !supervisor->interrupted)
		g_main_context_iteration(NULL, TRUE);
	return supervisor->request != NULL;
}

static void send_text(Supervisor *supervisor, WireKind kind, const char *text)
{
	wire_send(supervisor->wire, kind, g_variant_new_bytestring(text));
	wire_flush(supervisor->wire);
}

static void announce_end(Supervisor *supervisor, const GError *error)
{
	flock(WORKER_DIR_FD, LOCK_UN);
	send_text(supervisor, WIRE_ENDED, error ? error->message : "");
}

static void end_without_running(Supervisor *supervisor, RunState state, const char *reason)
{
	g_autoptr(GError) error = NULL;

	kept_files_recover(WORKER_DIR_FD);
	record_recover(WORKER_DIR_FD, state, reason, &error);
	announce_end(supervisor, error);
}

static void execute(Supervisor *supervisor, const Plan *plan, const RunPlace *place)
{
	g_autoptr(Run) run = run_new(plan, place);
	g_autoptr(GError) error = NULL;

	supervisor->run = run;
	run_execute(run, &error);
	supervisor->run = NULL;
	announce_end(supervisor, error);
	g_clear_error(&error);
	if (plan_settings(plan)->publish)
		send_text(supervisor, WIRE_TEXT,
			  run_publish(run, &error) ? "published" : error->message);
}

static void supervise(Supervisor *supervisor)
{
	RunPlace place = { .dir_fd = WORKER_DIR_FD, .launcher_fd = WORKER_LAUNCHER_FD };
	g_autoptr(GVariant) text = NULL, writer = NULL;
	Origin origin;
	size_t size;

	g_variant_get(supervisor->request, "(^&ay^&ayx@ay@*)", &place.name, &place.path,
		      &place.submitted_unix_us, &text, &writer);
	origin_from_wire(writer, &origin);

	const char *bytes = g_variant_get_fixed_array(text, &size, 1);
	g_autoptr(GError) error = NULL;
	Spec *spec = spec_parse(bytes, size, &origin, &error);
	Plan *plan = spec ? plan_new(spec, &error) : NULL;

	/* What the spec names may have gone while the run was queued. */
	if (plan)
		execute(supervisor, plan, &place);
	else
		end_without_running(supervisor, STATE_FAILED, error->message);
	plan_free(plan);
	spec_free(spec);
	origin_clear(&origin);
}

static void supervisor_clear(Supervisor *supervisor)
{
	g_clear_pointer(&supervisor->request, g_variant_unref);
	wire_free(supervisor->wire);
}

void role_supervise(void)
{
	static Supervisor supervisor;

	struct stat broker;

	if (fstat(WORKER_EXTRA_FD, &broker) == 0 && S_ISSOCK(broker.st_mode))
		session_use_broker(WORKER_EXTRA_FD);
	resources_use_keeper(WORKER_KEEPER_FD);
	/* The limit on a file's size is then an error like a full disk. */
	signal(SIGXFSZ, SIG_IGN);
	if (await_request(&supervisor)) {
		g_unix_signal_add(SIGTERM, on_signal, &supervisor);
		g_unix_signal_add(SIGINT, on_signal, &supervisor);
		g_unix_signal_add(SIGHUP, on_signal, &supervisor);
		supervise(&supervisor);
	}
	supervisor_clear(&supervisor);
}

void role_recover(void)
{
	Supervisor supervisor = { 0 };
	const char *reason;
	uint32_t state;

	if (await_request(&supervisor)) {
		g_variant_get(supervisor.request, "(u^&ay)", &state, &reason);
		/* The supervisor of a daemon that was killed may still be ending the run itself. */
		flock(WORKER_DIR_FD, LOCK_EX);
		leftovers_end(WORKER_DIR_FD);
		end_without_running(&supervisor, state, reason);
	}
	supervisor_clear(&supervisor);
}
