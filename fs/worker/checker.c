#include "fs/worker/origin.h"
#include "fs/worker/roles.h"
#include "runner/resources/resources.h"
#include "runner/spec/plan.h"
#include "util/error.h"

typedef struct {
	Wire *wire;
	GVariant *writer;
	Origin origin;
	/* NULL if the writer could not be read, and then @fault says why. */
	Spec *spec;
	GError *fault;
	bool over;
} Checker;

/* Any of the last three may be NULL. */
static void send_result(Checker *checker, const Spec *spec, const Plan *plan, const GError *fault)
{
	unsigned line = 0;
	const char *name = spec ? spec_name(spec, &line) : NULL;
	g_autofree char *cpus = plan ? cpu_list_format(plan_cpus(plan)) : g_strdup("");
	g_autofree char *claim = plan ? cpu_list_format(plan_claimed_cpus(plan)) : g_strdup("");

	wire_send(checker->wire, WIRE_CHECKED,
		  g_variant_new("(i^ay^ayu^ay^aytu)", fault ? MAX(fault->code, 1) : 0,
				fault ? fault->message : "", name ? name : "", line, cpus, claim,
				plan ? plan_iterations(plan) : UINT64_C(0),
				plan ? resources_needed(plan) : 0));
}

static void read_writer(Checker *checker, GVariant *body)
{
	const char *allowed_cpus;
	pid_t tid;

	g_variant_get(body, "(i^&ay)", &tid, &allowed_cpus);
	checker->writer = origin_read(tid, allowed_cpus, &checker->fault);
	if (!checker->writer)
		return;
	wire_send(checker->wire, WIRE_ORIGIN, checker->writer);
	origin_from_wire(checker->writer, &checker->origin);
	checker->spec = spec_new(&checker->origin);
}

static void check_lines(Checker *checker, GVariant *body)
{
	size_t size;
	const char *bytes = g_variant_get_fixed_array(body, &size, 1);

	if (!checker->fault)
		spec_feed(checker->spec, bytes, size, &checker->fault);
	send_result(checker, checker->spec, NULL, checker->fault);
}

/* Parses a copy, since the writer may still add lines. */
static void check_whole(Checker *checker)
{
	const GString *text = spec_text(checker->spec);
	g_autoptr(GError) error = NULL;
	g_autoptr(Spec) spec = spec_parse(text->str, text->len, &checker->origin, &error);
	g_autoptr(Plan) plan = spec ? plan_new(spec, &error) : NULL;

	/* A branch may move while the run is queued. */
	if (plan && *plan_commits(plan))
		wire_send(checker->wire, WIRE_ORIGIN,
			  origin_with_commits(checker->writer, plan_commits(plan)));
	send_result(checker, spec, plan, error);
}

static void on_message(void *checker, WireKind kind, GVariant *body)
{
	if (kind == WIRE_WRITER)
		read_writer(checker, body);
	else if (kind == WIRE_FEED)
		check_lines(checker, body);
	else if (kind == WIRE_CHECK)
		check_whole(checker);
}

static void on_closed(void *checker)
{
	((Checker *)checker)->over = true;
}

void role_check(void)
{
	static const WireEvents events = { on_message, on_closed };
	Checker checker = { 0 };

	checker.wire = wire_new(WORKER_WIRE_FD, &events, &checker);
	while (!checker.over)
		g_main_context_iteration(NULL, TRUE);
	spec_free(checker.spec);
	origin_clear(&checker.origin);
	g_clear_pointer(&checker.writer, g_variant_unref);
	g_clear_error(&checker.fault);
	wire_free(checker.wire);
}
