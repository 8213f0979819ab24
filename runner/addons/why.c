/* The [why] section: finds the causes of one explained iteration's time. */
#include <math.h>

#include "results/render/why.h"
#include "results/why/critical-path.h"
#include "results/why/requests.h"
#include "runner/addons/addon.h"
#include "runner/context.h"
#include "util/background.h"
#include "util/clock.h"

/* Samples a second on all CPUs together: for a brief command, and the most for others. */
#define SAMPLES_PER_SECOND_MAX 4000
#define SAMPLES_PER_CPU_SECOND 500
#define SAMPLES_PER_CPU_SECOND_MIN 100
#define BRIEF_SECONDS 0.05
/* How long a server is given to come to rest after its load. */
#define REST_MIN_NS (100 * NS_PER_MS)
#define REST_MAX_NS (2 * NS_PER_S)

typedef struct {
	AddonContext *context;
	WaitRecorder *recorder;
	const Timeline *timeline;
	/* For a server. */
	LoadWindow window;
	double requests, throttled_seconds;
} Explaining;

/* The period is no round number, so that it does not keep step with a timer of the command's. */
static uint32_t choose_period_ns(const AddonContext *context)
{
	const VariantData *variant =
		run_data_variant(record_data(context->record), context->it->variant);
	double seconds = samples_statistics(sample_set_find(&variant->samples, METRIC_WALL)).mean;
	unsigned rate = SAMPLES_PER_SECOND_MAX / MAX(cpu_list_count(context->all_cpus), 1);

	if (!(seconds < BRIEF_SECONDS))
		rate = MIN(rate, SAMPLES_PER_CPU_SECOND);
	return (uint32_t)(1.009 * NS_PER_S / MAX(rate, SAMPLES_PER_CPU_SECOND_MIN));
}

static void open_recorder(AddonContext *context)
{
	const Settings *settings = context->settings;
	g_autoptr(GError) error = NULL;
	WaitOptions options = {
		.launcher = context->launcher,
		.cpus = *context->all_cpus,
		.period_ns = choose_period_ns(context),
		.may_use_bpf = settings_allow_bpf(settings),
		.jit_threads = settings->jit_threads,
		.gc_threads = settings->gc_threads,
	};

	*context->recorder = wait_recorder_new(&options, context->it->warnings, &error);
	if (!*context->recorder)
		warnings_add(context->it->warnings, "why", 0, "nothing can be explained: %s",
			     error->message);
	else if (wait_recorder_shortfall(*context->recorder))
		record_set_info(context->record, INFO_WHY_SHORTFALL,
				wait_recorder_shortfall(*context->recorder));
}

static void *why_start(AddonContext *context, G_GNUC_UNUSED GError **error)
{
	Explaining *explaining = g_new0(Explaining, 1);

	if (!*context->recorder)
		open_recorder(context);
	explaining->context = context;
	explaining->recorder = *context->recorder;
	if (explaining->recorder) {
		context->env = program_prepare_environment(context->env);
		wait_recorder_begin(explaining->recorder, context->settings->server);
	}
	return explaining;
}

static bool why_wanted(G_GNUC_UNUSED const Settings *settings, IterationKind kind)
{
	return kind == KIND_EXPLAINED;
}

static void why_last_pulse(void *state, bool begins)
{
	const Explaining *explaining = state;

	if (explaining->recorder && begins)
		wait_recorder_open_window(explaining->recorder);
}

static void read_last_pulse(Explaining *explaining)
{
	const Iteration *it = explaining->context->it;
	const Pulse *pulse = &g_array_index(it->pulses, Pulse, it->pulses->len - 1);
	double longest_seconds = metrics_get(pulse->metrics, "latency_max_seconds");

	explaining->window.load =
		(TimeSpan){ it->start_ns + pulse->start_ns, it->start_ns + pulse->end_ns };
	explaining->window.longest_ns =
		longest_seconds > 0 ? (uint64_t)(1.5 * longest_seconds * NS_PER_S) : NEVER;
	explaining->throttled_seconds = metrics_get(pulse->metrics, "throttled_seconds");
	explaining->requests = metrics_get(pulse->metrics, METRIC_REQUESTS);
	if (isnan(explaining->requests))
		explaining->requests = metrics_get(pulse->metrics, METRIC_THROUGHPUT) *
				       metrics_get(pulse->metrics, METRIC_WALL);
}

static void why_stopping(void *state)
{
	Explaining *explaining = state;
	LoadWindow *window = &explaining->window;

	if (!explaining->recorder)
		return;
	read_last_pulse(explaining);
	window->rest_ns =
		window->load.to_ns +
		(window->longest_ns == NEVER ? REST_MIN_NS
					     : CLAMP(window->longest_ns, REST_MIN_NS, REST_MAX_NS));
	while (clock_now_ns() < window->rest_ns && !*explaining->context->cancelled)
		context_wait(window->rest_ns);
	wait_recorder_name_code(explaining->recorder);
}

static void *find_causes(void *data)
{
	const Explaining *explaining = data;
	Iteration *it = explaining->context->it;
	g_autoptr(Charges) charges = charges_new(explaining->timeline);

	if (explaining->context->settings->server) {
		requests_charge(explaining->timeline, &explaining->window, charges);
		charges_finish(charges, explaining->requests, explaining->throttled_seconds,
			       it->causes);
	} else {
		critical_path_charge(explaining->timeline, (TimeSpan){ it->start_ns, it->end_ns },
				     charges);
		charges_finish(charges, 1, metrics_get(it->metrics, "throttled_seconds"),
			       it->causes);
	}
	return NULL;
}

static bool why_finish(void *state, G_GNUC_UNUSED GError **error)
{
	Explaining *explaining = state;

	if (!explaining->recorder)
		return true;
	explaining->timeline = wait_recorder_end(explaining->recorder);
	if (explaining->context->settings->server && !(explaining->requests > 0))
		iteration_warn(explaining->context->it, "why",
			       "nothing is explained, as the last pulse gave no number of "
			       "requests; read `requests` or "
			       "`throughput_rps` from its output in [metrics]");
	else
		background_call(find_causes, explaining);
	return true;
}

static void why_destroy(void *state)
{
	Explaining *explaining = state;

	if (explaining->recorder)
		wait_recorder_drop(explaining->recorder);
	g_free(explaining);
}

const Addon why_addon = {
	.name = "why",
	.wanted = why_wanted,
	.start = why_start,
	.last_pulse = why_last_pulse,
	.stopping = why_stopping,
	.finish = why_finish,
	.destroy = why_destroy,
};
