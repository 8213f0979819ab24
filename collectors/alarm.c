#include "collectors/alarm.h"

#include "util/clock.h"

/* Not g_source_set_ready_time(), which costs a system call and a turn of the loop each time. */
typedef struct {
	GSource source;
	uint64_t when_ns;
	void (*ring)(void *data);
	void *data;
} Alarm;

static gboolean prepare(GSource *source, int *timeout_ms)
{
	uint64_t when_ns = ((Alarm *)source)->when_ns, now_ns = clock_now_ns();

	if (when_ns == ALARM_OFF)
		*timeout_ms = -1;
	else if (when_ns > now_ns)
		*timeout_ms = (int)MIN((when_ns - now_ns) / NS_PER_MS + 1, INT_MAX);
	return when_ns <= now_ns;
}

static gboolean check(GSource *source)
{
	return ((Alarm *)source)->when_ns <= clock_now_ns();
}

static gboolean dispatch(GSource *source, GSourceFunc callback G_GNUC_UNUSED,
			 void *data G_GNUC_UNUSED)
{
	Alarm *alarm = (Alarm *)source;

	/* Another source of this turn may have moved it. */
	if (check(source)) {
		alarm->when_ns = ALARM_OFF;
		alarm->ring(alarm->data);
	}
	return G_SOURCE_CONTINUE;
}

GSource *alarm_new(void (*ring)(void *data), void *data)
{
	static GSourceFuncs functions = { .prepare = prepare,
					  .check = check,
					  .dispatch = dispatch };
	Alarm *alarm = (Alarm *)g_source_new(&functions, sizeof(Alarm));

	alarm->when_ns = ALARM_OFF;
	alarm->ring = ring;
	alarm->data = data;
	g_source_attach(&alarm->source, NULL);
	return &alarm->source;
}

void alarm_set(GSource *alarm, uint64_t when_ns)
{
	((Alarm *)alarm)->when_ns = when_ns;
}

void alarm_free(GSource *alarm)
{
	if (!alarm)
		return;
	g_source_destroy(alarm);
	g_source_unref(alarm);
}
