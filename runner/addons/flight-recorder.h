/*
 * `source = jfr`: has each HotSpot JVM make a flight recording, and turns those into a profile.
 * The calls that take time keep iterating the default GMainContext.
 */
#pragma once
#include "collectors/profile/report.h"
#include "runner/addons/addon.h"

typedef struct flight_recorder FlightRecorder;

/* Borrows both. With a command, adds the JVM's options to @context->env. NULL on error. */
FlightRecorder *flight_recorder_new(AddonContext *context, const ProfileOptions *options,
				    GError **error);
/* Ends what is still recorded in attached JVMs, and removes the recordings. Accepts NULL. */
void flight_recorder_free(FlightRecorder *recorder);

/* Starts a recording in @pid and in its descendants, where they are JVMs. */
void flight_recorder_attach(FlightRecorder *recorder, pid_t pid);
/* For `windowed` options: events count from now on, after the delay, or no longer. */
void flight_recorder_move_window(FlightRecorder *recorder, bool opens);
/* Has the JVMs that still run write their recordings. */
void flight_recorder_stop(FlightRecorder *recorder);

/* Reads the recordings. Fails if none can be read; otherwise such a one is a warning. */
bool flight_recorder_read(FlightRecorder *recorder, GError **error);
/* After that: writes the files, and gives the warnings to the iteration. */
bool flight_recorder_finish(FlightRecorder *recorder, const ReportTarget *target, GError **error);
