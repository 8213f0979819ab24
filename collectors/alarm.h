/* A timer on the default GMainContext that can be set again and again. */
#pragma once
#include <glib.h>
#include <stdint.h>

#define ALARM_OFF UINT64_MAX

/* It starts off, and is off again when @ring is called. */
GSource *alarm_new(void (*ring)(void *data), void *data);
/* @when_ns is on the monotonic clock, or ALARM_OFF. */
void alarm_set(GSource *alarm, uint64_t when_ns);
/* Accepts NULL. */
void alarm_free(GSource *alarm);
