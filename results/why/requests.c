/*
 * A wait for work looks like any other: a pool's worker is parked as one at a lock is. What tells
 * them apart is where the threads are once the load has ended. Those places are the idle ones.
 */
#include "results/why/requests.h"

typedef struct {
	const Timeline *timeline;
	const LoadWindow *window;
	/* A set of the signatures of the sites at which threads rest. */
	GHashTable *resting;
} IdleRules;

static const Pause *pause_at_rest(const IdleRules *rules, const ThreadHistory *thread)
{
	uint64_t rest_ns = rules->window->rest_ns;

	return thread->exit_ns > rest_ns ? thread_wait_before(thread, rest_ns) : NULL;
}

/* A futex that times out counts as a sleep, and one that does not as a lock. */
static ThreadState kind_of_wait(const Pause *pause)
{
	return pause->state == THREAD_SLEEP ? THREAD_LOCK : pause->state;
}

static bool is_idle(const IdleRules *rules, const ThreadHistory *thread, const Pause *pause)
{
	const CallSite *site = timeline_site(rules->timeline, pause->site);

	if (pause->state == THREAD_UNEXPLAINED || pause->state == THREAD_DISK)
		return false;
	if (thread->role != ROLE_APP || pause->for_client || site->is_idle ||
	    pause->ready_ns - pause->out_ns > rules->window->longest_ns)
		return true;
	if (site->signature)
		return g_hash_table_contains(rules->resting, site->signature);

	const Pause *rest = pause_at_rest(rules, thread);
	return rest && (kind_of_wait(rest) == kind_of_wait(pause) || pause->state == THREAD_OTHER);
}

/* Whether it waited for a collector or for another process of the server, whose own time counts. */
static bool is_counted_elsewhere(const Timeline *timeline, const ThreadHistory *thread,
				 const Pause *pause)
{
	if (pause->waker == NO_THREAD)
		return false;

	const ThreadHistory *waker = timeline_thread(timeline, pause->waker);
	if (waker->role == ROLE_GC || (waker->pid != thread->pid && pause->state != THREAD_LOCK))
		return true;

	/* A JVM has one thread wait for a child, and another wait for that thread. */
	const Pause *before = thread_wait_before(waker, pause->ready_ns);
	return before && before->state == THREAD_CHILD && before->waker != NO_THREAD &&
	       before->ready_ns > pause->out_ns;
}

/* Cuts @span to @load. False if nothing is left. */
static bool clip(TimeSpan *span, TimeSpan load)
{
	*span = (TimeSpan){ MAX(span->from_ns, load.from_ns), MIN(span->to_ns, load.to_ns) };
	return span->from_ns < span->to_ns;
}

static void charge_thread(const IdleRules *rules, const ThreadHistory *thread, TimeSpan load,
			  Charges *charges)
{
	for (unsigned i = 0; i < thread->pauses->len; i++) {
		const Pause *pause = &g_array_index(thread->pauses, Pause, i);
		TimeSpan blocked = { pause->out_ns, pause->ready_ns };
		TimeSpan runnable = { pause->ready_ns, pause->in_ns };
		TimeSpan running = thread_run_after(thread, (int)i);

		if (clip(&blocked, load) && !is_idle(rules, thread, pause) &&
		    !is_counted_elsewhere(rules->timeline, thread, pause))
			charge_blocked(charges, thread, pause, blocked);
		/* No request waits for a compiler to get a CPU. */
		if (clip(&runnable, load) && thread->role != ROLE_JIT)
			charge_runnable(charges, thread, pause, runnable);
		if (clip(&running, load))
			charge_running(charges, thread, running);
	}
}

void requests_charge(const Timeline *timeline, const LoadWindow *window, Charges *charges)
{
	g_autoptr(GHashTable) resting = g_hash_table_new(NULL, NULL);
	const IdleRules rules = { timeline, window, resting };
	TimeSpan known = { window->load.from_ns,
			   CLAMP(timeline->full_ns, window->load.from_ns + 1, window->load.to_ns) };

	for (unsigned i = 0; i < timeline->threads->len; i++) {
		const Pause *pause = pause_at_rest(&rules, timeline_thread(timeline, i));

		if (pause)
			g_hash_table_add(resting,
					 (void *)timeline_site(timeline, pause->site)->signature);
	}
	for (unsigned i = 0; i < timeline->threads->len; i++)
		if (!timeline_thread(timeline, i)->serves_perfmnt)
			charge_thread(&rules, timeline_thread(timeline, i), known, charges);
	/* The requests past the limit are taken to have cost what those before it did. */
	if (known.to_ns < window->load.to_ns)
		charge(charges, THREAD_UNEXPLAINED, "*", FUNCTION_PAST_LIMIT,
		       charges_total_ns(charges) * (double)(window->load.to_ns - known.to_ns) /
			       (double)(known.to_ns - known.from_ns));
}
