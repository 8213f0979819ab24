/* The kernel's OOM killer, whose victim may be deep in a pipeline that still exits with 0. */
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "runner/checks/check.h"
#include "util/cgroup.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/io.h"
#include "util/units.h"

/* /proc/vmstat is long, so short iterations that go well share a reading of it. */
#define VMSTAT_EVERY_NS (20 * NS_PER_MS)
/* cgroup v1 writes "no limit" as a number above this. */
#define NO_LIMIT_BYTES (UINT64_C(1) << 62)

typedef struct {
	int fd;
	/* Whether it counts the whole machine's kills, as perfmnt is in no memory cgroup. */
	bool machine_wide;
	uint64_t kills, reviewed_kills, read_ns;
	/* The directory of that cgroup or NULL, and how often one below it has run out. */
	char *dir;
	uint64_t shortages_below;
} Oom;

/* In v2, a cgroup that lacks the memory controller is charged to the nearest that has it. */
static int open_cgroup_counter(char **dir)
{
	g_autoptr(Cgroup) cgroup = cgroup_of(getpid(), "memory");

	for (bool more = cgroup; more; more = cgroup_ascend(cgroup)) {
		int fd = cgroup_open(cgroup,
				     cgroup_is_v1(cgroup) ? "memory.oom_control" : "memory.events");

		if (fd >= 0) {
			*dir = cgroup_path(cgroup, NULL);
			return fd;
		}
	}
	return -1;
}

static void read_kills(Oom *oom, bool urgent)
{
	uint64_t now_ns = clock_now_ns();

	if (oom->machine_wide && !urgent && now_ns - oom->read_ns < VMSTAT_EVERY_NS)
		return;
	oom->read_ns = now_ns;
	cgroup_read_count(oom->fd, "oom_kill", &oom->kills);
}

/* Whether a cgroup further down has hit its own limit since the last call, as another run's may. */
static bool ran_out_below(Oom *oom)
{
	uint64_t all = 0, own = 0, before = oom->shortages_below;

	if (oom->dir && cgroup_read_count(oom->fd, "oom", &all) &&
	    cgroup_read_count_at(oom->dir, "memory.events.local", "oom", &own))
		oom->shortages_below = all - own;
	return oom->shortages_below > before;
}

static void *oom_open(const RunContext *context G_GNUC_UNUSED, const Plan *plan)
{
	if (settings_only_observe(plan_settings(plan)))
		return NULL;

	Oom *oom = g_new0(Oom, 1);
	oom->fd = open_cgroup_counter(&oom->dir);
	oom->machine_wide = oom->fd < 0;
	if (oom->machine_wide)
		oom->fd = open("/proc/vmstat", O_RDONLY | O_CLOEXEC);
	read_kills(oom, true);
	oom->reviewed_kills = oom->kills;
	ran_out_below(oom);
	return oom;
}

/* Names the tightest limit over perfmnt. */
static char *describe_way_out(void)
{
	g_autoptr(Cgroup) cgroup = cgroup_of(getpid(), "memory");
	char *sentence = g_strdup("free some of the machine's memory");
	uint64_t least_bytes = NO_LIMIT_BYTES, bytes;

	for (bool more = cgroup; more; more = cgroup_ascend(cgroup)) {
		const char *file = cgroup_is_v1(cgroup) ? "memory.limit_in_bytes" : "memory.max";
		g_autofree char *text = cgroup_read(cgroup, file);

		if (!text || !units_parse_count(text, 0, least_bytes - 1, &bytes, NULL))
			continue;
		least_bytes = bytes;
		g_free(sentence);
		sentence = g_strdup_printf("raise %s of the cgroup %s, which is %s", file,
					   cgroup_name(cgroup), units_bytes((double)bytes).text);
	}
	return sentence;
}

/* NULL if nothing in the command's own cgroup was killed. */
static char *describe_own_kills(const CheckSubject *subject)
{
	uint64_t kills = 0, shortages = 0;

	if (!subject->cgroup ||
	    !cgroup_read_count_at(subject->cgroup, "memory.events", "oom_kill", &kills) ||
	    kills == 0)
		return NULL;
	cgroup_read_count_at(subject->cgroup, "memory.events.local", "oom", &shortages);

	g_autofree char *way_out =
		shortages ? g_strdup_printf(
				    "raise \"memory-limit\", which is %s",
				    units_bytes((double)subject->settings->memory_limit_bytes).text)
			  : describe_way_out();
	return g_strdup_printf("the kernel's OOM killer ended %" PRIu64
			       " of the command's processes, as it was out of memory; %s, or have "
			       "the command use less",
			       kills, way_out);
}

/* NULL if there were none. Sets *@ours unless the victim may have had nothing to do with the run.
 */
static char *describe_kills(Oom *oom, bool urgent, bool *ours)
{
	read_kills(oom, urgent);
	if (oom->kills == oom->reviewed_kills)
		return NULL;
	oom->reviewed_kills = oom->kills;
	*ours = !oom->machine_wide && !ran_out_below(oom);

	g_autofree char *way_out = describe_way_out();
	return g_strdup_printf("the kernel's OOM killer ended a process %s, as it was out of "
			       "memory; %s, or have the command use less",
			       *ours ? "in the run's cgroup" : "on this machine", way_out);
}

static bool oom_review(void *state, const CheckSubject *subject, const GError *failure,
		       GError **error)
{
	g_autofree char *sentence = describe_own_kills(subject);
	bool ours = true;

	if (!sentence && !(sentence = describe_kills(state, failure, &ours)))
		return true;
	if (failure && failure->code != EDISTURBED)
		return fail(error, ENOMEM, "%s (%s)", sentence, failure->message);
	/* The spec may expect it. */
	if (ours && !cpu_list_has(&subject->settings->ok_exit, 128 + SIGKILL))
		return fail(error, ENOMEM, "%s", sentence);
	iteration_warn(subject->it, "oom", "%s", sentence);
	return true;
}

static void oom_close(void *state)
{
	close_if_open(&((Oom *)state)->fd);
	g_free(((Oom *)state)->dir);
	g_free(state);
}

const Check oom_check = { .open = oom_open, .review = oom_review, .close = oom_close };
