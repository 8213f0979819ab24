#include "collectors/alarm.h"

#include "util/clock.h"

typedef struct {
	GSource source;
	void (*ring)(void *data);
	void *data;
} Alarm;

static gboolean dispatch(GSource *source, GSourceFunc callback G_GNUC_UNUSED,
			 void *data G_GNUC_UNUSED)
{
	const Alarm *alarm = (Alarm *)source;
	int64_t due_us = g_source_get_ready_time(source);

	/* Another source of this turn of the loop may have set it anew. */
	if (due_us >= 0 && due_us <= g_get_monotonic_time()) {
		g_source_set_ready_time(source, -1);
		alarm->ring(alarm->data);
	}
	return G_SOURCE_CONTINUE;
}

GSource *alarm_new(void (*ring)(void *data), void *data)
{
	static GSourceFuncs functions = { .dispatch = dispatch };
	Alarm *alarm = (Alarm *)g_source_new(&functions, sizeof(Alarm));

	alarm->ring = ring;
	alarm->data = data;
	g_source_attach(&alarm->source, NULL);
	return &alarm->source;
}

void alarm_set(GSource *alarm, uint64_t when_ns)
{
	g_source_set_ready_time(alarm,
				when_ns == ALARM_OFF ? -1 : (int64_t)(when_ns / NS_PER_US + 1));
}

void alarm_free(GSource *alarm)
{
	if (!alarm)
		return;
	g_source_destroy(alarm);
	g_source_unref(alarm);
}
