/* A profile of the time for which threads were blocked, in microseconds. */
#pragma once
#include "collectors/profile/report.h"
#include "collectors/waits/recorder.h"

/*
 * Ends the recording, and writes the files as profiler_finish() does. For `windowed` @options only
 * the time within @window counts.
 */
bool off_cpu_finish(WaitRecorder *recorder, const ProfileOptions *options, TimeSpan window,
		    const ReportTarget *target, Iteration *it, GError **error);
