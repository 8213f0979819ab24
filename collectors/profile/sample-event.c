#include "collectors/profile/sample-event.h"

#include <inttypes.h>
#include <unistd.h>

#include "collectors/perf/event-code.h"
#include "collectors/perf/event-pmu.h"
#include "collectors/perf/perf-event.h"
#include "collectors/profile/unwind.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/io.h"
#include "util/topology.h"

/* The kernel's timer for the clock events is never set to less. */
#define TIMER_PERIOD_MIN_NS (10 * NS_PER_US)

static uint64_t kernel_limit(const char *name, uint64_t usual)
{
	g_autofree char *text = io_read_value("/proc/sys/kernel/%s", name);

	return text ? g_ascii_strtoull(text, NULL, 10) : usual;
}

static void ask_for_samples(struct perf_event_attr *attr, const ProfileOptions *options,
			    uint64_t frequency)
{
	attr->freq = options->period == 0;
	attr->sample_period = attr->freq ? frequency : options->period;
	attr->sample_type =
		PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_CALLCHAIN;
	attr->sample_max_stack = MIN(kernel_limit("perf_event_max_stack", 127), UNWIND_DEPTH_MAX);
	attr->inherit = attr->sample_id_all = 1;
	attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = 1;
	attr->context_switch = options->switches;
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
	if (options->dwarf) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr->exclude_callchain_user = 1;
		attr->sample_regs_user = unwind_register_mask();
		attr->sample_stack_user =
			options->stack_bytes ? options->stack_bytes : UNWIND_STACK_BYTES;
	}
}

/* 0 if it opens on each of its CPUs, or else an errno. */
static int open_on_each_cpu(const SampleEvent *event)
{
	struct perf_event_attr attr = event->attr;

	attr.disabled = 1;
	attr.inherit = 0;
	cpu_list_foreach(cpu, &event->cpus) {
		auto_close int fd = perf_event_open_fd(&attr, 0, cpu);

		if (fd < 0)
			return errno;
	}
	return 0;
}

/* AMD samples precisely through IBS, which refuses every exclude bit. perf too drops this one. */
static int probe_event(SampleEvent *event)
{
	int errnum = open_on_each_cpu(event);

	if ((errnum != EINVAL && errnum != EOPNOTSUPP) || !event->attr.exclude_guest)
		return errnum;
	event->attr.exclude_guest = 0;
	return open_on_each_cpu(event);
}

static char *explain(int errnum, const struct perf_event_attr *attr)
{
	if (!attr->precise_ip || (errnum != EINVAL && errnum != EOPNOTSUPP))
		return perf_event_explain(errnum, attr, 0);
	if (attr->exclude_kernel || attr->exclude_user)
		return g_strdup(
			"this host cannot sample it precisely in one mode alone; drop the `p`. AMD "
			"can in both modes, as root or with kernel.perf_event_paranoid at 1");
	return g_strdup("this host cannot sample it precisely for a process; drop the `p`");
}

static bool set_up(SampleEvent *event, const char *name, const ProfileOptions *options,
		   uint64_t frequency, Notes *notes, GError **error)
{
	EventCode code;

	if (!event_encode(name, &code, error))
		return false;
	if (options->changes_only)
		code.attr = perf_event_dummy();
	*event = (SampleEvent){ name, code.attr, topology_of_host()->online };
	if (cpu_list_count(&code.cpus) > 0)
		cpu_list_intersect(&event->cpus, &code.cpus);
	ask_for_samples(&event->attr, options, frequency);

	int errnum = probe_event(event);
	if (errnum == 0)
		return true;

	g_autofree char *cause = explain(errnum, &event->attr);
	if ((errnum == EACCES || errnum == EPERM) && !code.mode_chosen &&
	    !event_needs_kernel(&code.attr)) {
		event->attr.exclude_kernel = event->attr.exclude_callchain_kernel = 1;
		event->attr.exclude_hv = 1;
		errnum = probe_event(event);
		if (errnum == 0) {
			notes_add(notes, "user-mode", "time in the kernel is left out, because %s",
				  cause);
			return true;
		}
		g_free(cause);
		cause = explain(errnum, &event->attr);
	}
	return fail(error, errnum, "cannot sample %s: %s", name, cause);
}

static bool follows_time(const struct perf_event_attr *attr)
{
	if (attr->type == PERF_TYPE_SOFTWARE)
		return attr->config == PERF_COUNT_SW_CPU_CLOCK ||
		       attr->config == PERF_COUNT_SW_TASK_CLOCK;
	return attr->type == PERF_TYPE_HARDWARE && (attr->config == PERF_COUNT_HW_CPU_CYCLES ||
						    attr->config == PERF_COUNT_HW_REF_CPU_CYCLES);
}

uint64_t sample_event_period_ns(const SampleEvent *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (!follows_time(attr))
		return 0;
	if (attr->freq)
		return NS_PER_S / attr->sample_freq;
	return attr->type == PERF_TYPE_SOFTWARE ? MAX(attr->sample_period, TIMER_PERIOD_MIN_NS) : 0;
}

bool sample_event_choose(SampleEvent *event, const ProfileOptions *options, Notes *notes,
			 GError **error)
{
	uint64_t frequency =
		MIN(options->frequency, kernel_limit("perf_event_max_sample_rate", UINT64_MAX));
	/* With two kinds of core, `cycles` opens everywhere but counts on only one kind. */
	bool hybrid = access(PMU_DIR "/cpu_atom", F_OK) == 0;

	if (options->dwarf && !unwind_register_mask())
		return fail(error, ENOTSUP, "`unwind = dwarf` needs x86-64 or AArch64; use `fp`");
	if (!options->period && frequency < options->frequency)
		notes_add(notes, "frequency",
			  "sampled at %" PRIu64 " Hz, which is kernel.perf_event_max_sample_rate",
			  frequency);
	if (!options->event)
		return (!hybrid && set_up(event, "cycles", options, frequency, notes, NULL)) ||
		       set_up(event, "cpu-clock", options, frequency, notes, error);

	if (!set_up(event, options->event, options, frequency, notes, error))
		return false;
	if (!options->period && !follows_time(&event->attr))
		notes_add(notes, "period",
			  "at a `frequency`, samples stand for unequal numbers of %s; set `period`",
			  event->name);
	return true;
}
