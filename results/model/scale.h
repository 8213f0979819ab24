/*
 * Whether the samples of a metric of [metrics] are on one scale. `info` has the first sample's
 * printed_unit.METRIC, and other_printed_unit.METRIC once a sample has had another.
 */
#pragma once
#include "results/model/warnings.h"

#define SCALE_FIRST_KEY "printed_unit."
#define SCALE_OTHER_KEY "other_printed_unit."

/* "us" and "ms" do, and "k" and none. "file" and "files" do not, nor "s" and "sec". */
bool scale_units_differ(const char *a, const char *b);
/* Notes a sample's @unit. If that of the first sample differs, returns it, borrowed; else NULL. */
const char *scale_note(Warnings *warnings, const char *metric, const char *unit);
/* Given the `info` of two runs, or twice that of one: whether @metric cannot be compared. */
bool scale_is_mixed(const Pairs *info, const Pairs *other_info, const char *metric);
