/*
 * The fast lane of a text trace: lines like "0 NAME DIGITS" whose name has been read before. It
 * stops at any other line, which is left to the parser that knows every form.
 */
#pragma once
#include "results/spikes/optrack.h"

typedef struct plain_lane PlainLane;

/* Release with g_free(). */
PlainLane *plain_lane_new(void);
/* From now on it may take lines with this name. */
void plain_lane_learn(PlainLane *lane, const char *name, size_t length, unsigned function);
/* Takes as many lines as it can from log->reader. Fails only as trace_record() does. */
bool plain_lane_read(PlainLane *lane, Optrack *log, GError **error);
