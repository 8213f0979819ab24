/* The kinds of value that keys take. */
#pragma once
#include "runner/spec/key.h"

extern const ValueType boolean_value, label_value, choice_value, collect_value, count_value,
	cpu_limit_value, cpus_value, memory_limit_value, duration_value, event_value, events_value,
	limit_value, metric_value, names_value, nodes_value, pattern_text_value, pattern_value,
	percent_value, percentile_value, second_word_value, shell_value, shard_value, signal_value,
	size_value, statuses_value, tag_value, text_value, threshold_value, url_value,
	variable_value, word_value;

/* For a name of the user's that becomes a file's: of a variant, a label, a load or a metric. */
bool value_check_name(const char *name, GError **error);
/* The pids of an `attach` value, as a new array; NULL if it is not a list of them. */
GArray *value_pids(const char *text);
