#include "results/readers/jfr.h"

#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <string.h>

#include "results/flame/folded.h"
#include "util/error.h"

#define OPENING "{\"recording\":{\"events\":["
#define CLOSING "]}}"

typedef struct {
	const JfrQuery *query;
	StackTree *tree;
	JfrSummary *summary;
	/* The ids of the threads that have had an allocation sample. */
	GHashTable *allocating;
	/* Of the events so far: their weight, and by it their mean time and squared deviations. */
	double weight, mean_seconds, squares;
} JfrReading;

const char *jfr_event_types(JfrEvent event)
{
	static const char *const types[] = {
		[JFR_CPU] = "jdk.JVMInformation,jdk.ExecutionSample",
		[JFR_ALLOC] = "jdk.JVMInformation,jdk.ObjectAllocationSample",
		[JFR_LOCK] = "jdk.JVMInformation,jdk.JavaMonitorEnter,jdk.ThreadPark",
	};

	return types[event];
}

/* Empty if there is none. */
static const char *text_at(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

static const char *class_of(const json_t *frame)
{
	return text_at(json_object_get(json_object_get(frame, "method"), "type"), "name");
}

static const Frame *name_frame(const json_t *frame)
{
	static const char *const addresses[] = { "+0x", "/0x", ".0x" };
	const char *method = text_at(json_object_get(frame, "method"), "name");
	g_autofree char *class = g_strdup(class_of(frame));
	char *lambda = strstr(class, "$$Lambda");

	if (!*class || !*method)
		return frame_note("unknown");
	/* A class made at run time has a number or an address, which differs in the next run. */
	if (lambda)
		lambda[strlen("$$Lambda")] = '\0';
	for (size_t i = 0; i < G_N_ELEMENTS(addresses); i++) {
		char *address = strstr(class, addresses[i]);

		if (address)
			*address = '\0';
	}

	g_autofree char *name = g_strconcat(g_strdelimit(class, "/", '.'), ".", method, NULL);
	return frame_get(FRAME_JIT, name);
}

/* Threads also park to wait for work, on a condition, a queue or a future. */
static bool parks_on_lock(const json_t *values)
{
	const char *class = text_at(json_object_get(values, "parkedClass"), "name");

	return g_str_has_prefix(class, "java/util/concurrent/locks/Reentrant") ||
	       g_str_has_prefix(class, "java/util/concurrent/locks/StampedLock");
}

static bool is_inside_lock(const json_t *frame)
{
	return g_str_has_prefix(class_of(frame), "java/util/concurrent/locks/") ||
	       g_str_equal(class_of(frame), "jdk/internal/misc/Unsafe");
}

static bool read_time(const json_t *values, int64_t *us, GError **error)
{
	const char *text = text_at(values, "startTime");
	g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, NULL);

	if (!time)
		return fail(error, EINVAL, "\"%.40s\" is not a time", text);
	*us = g_date_time_to_unix(time) * G_USEC_PER_SEC + g_date_time_get_microsecond(time);
	return true;
}

/* As java.time.Duration prints it: "PT1M2.5S". NaN if it is none. */
static double duration_us(const char *text)
{
	double seconds = 0;

	if (!g_str_has_prefix(text, "PT"))
		return NAN;
	for (char *unit = (char *)text + 1; unit[1];) {
		double number = g_ascii_strtod(unit + 1, &unit);

		if (!*unit || !strchr("HMS", *unit))
			return NAN;
		seconds += number * (*unit == 'H' ? 3600 : *unit == 'M' ? 60 : 1);
	}
	return seconds * G_USEC_PER_SEC;
}

/*
 * A thread's first sample weighs all that the thread has ever allocated. That includes the time
 * before an attachment, and in the main thread the start of the recorder itself.
 */
static bool predates_recording(JfrReading *reading, const json_t *thread)
{
	double id = json_number_value(json_object_get(thread, "javaThreadId"));

	return (reading->query->attached || g_str_equal(text_at(thread, "javaName"), "main")) &&
	       g_hash_table_add(reading->allocating, g_strdup_printf("%.0f", id));
}

/* Welford's update, with weights. */
static void add_to_spread(JfrReading *reading, double seconds, double weight)
{
	double deviation = seconds - reading->mean_seconds;

	reading->weight += weight;
	reading->mean_seconds += deviation * (weight / reading->weight);
	reading->squares += weight * deviation * (seconds - reading->mean_seconds);
	reading->summary->spread_seconds = sqrt(MAX(reading->squares, 0) / reading->weight);
}

/* What an event adds to its stack: 0 if it is outside the window. */
static bool weigh(JfrReading *reading, const json_t *values, double *weight, GError **error)
{
	const JfrQuery *query = reading->query;
	int64_t start_us = 0;

	if (!read_time(values, &start_us, error))
		return false;
	*weight = query->event == JFR_CPU     ? 1
		  : query->event == JFR_ALLOC ? json_number_value(json_object_get(values, "weight"))
					      : duration_us(text_at(values, "duration"));
	if (!(*weight + reading->tree->root.total <= FOLDED_TOTAL_MAX))
		return fail(error, EINVAL, "an event has an impossible weight or duration");
	if (query->event == JFR_LOCK)
		*weight = MIN(*weight, (double)query->to_us - (double)start_us) -
			  MAX(0, (double)query->from_us - (double)start_us);
	else if (start_us < query->from_us || start_us >= query->to_us)
		*weight = 0;
	if (query->event == JFR_ALLOC &&
	    predates_recording(reading, json_object_get(values, "eventThread")))
		*weight = 0;
	*weight = round(MAX(*weight, 0));
	if (*weight > 0)
		add_to_spread(reading, (double)start_us / G_USEC_PER_SEC, *weight);
	return true;
}

static void add_stack(JfrReading *reading, const char *thread, const json_t *stack, double weight)
{
	StackTree *tree = reading->tree;
	const json_t *frames = json_object_get(stack, "frames");
	size_t depth = MIN(json_array_size(frames), STACK_DEPTH_MAX - 2), innermost = 0;
	StackNode *node = stack_tree_child(tree, &tree->root, frame_get(FRAME_NATIVE, thread));

	/* A wait belongs to the code that asked for the lock, as it does for a monitor. */
	while (reading->query->event == JFR_LOCK && innermost + 1 < depth &&
	       is_inside_lock(json_array_get(frames, innermost)))
		innermost++;
	if (json_is_true(json_object_get(stack, "truncated")) || depth < json_array_size(frames)) {
		node = stack_tree_child(tree, node, frame_note("truncated"));
		reading->summary->truncated++;
	}
	if (depth == 0)
		node = stack_tree_child(tree, node, frame_note("unknown"));
	while (depth > innermost)
		node = stack_tree_child(tree, node, name_frame(json_array_get(frames, --depth)));
	stack_node_add(node, weight);
	reading->summary->events++;
}

static bool is_counted(JfrEvent event, const char *type, const json_t *values)
{
	if (event == JFR_LOCK)
		return g_str_equal(type, "jdk.JavaMonitorEnter") ||
		       (g_str_equal(type, "jdk.ThreadPark") && parks_on_lock(values));
	return g_str_equal(type,
			   event == JFR_CPU ? "jdk.ExecutionSample" : "jdk.ObjectAllocationSample");
}

static bool add_event(JfrReading *reading, const json_t *event, GError **error)
{
	const JfrQuery *query = reading->query;
	const char *type = text_at(event, "type");
	const json_t *values = json_object_get(event, "values");
	const char *thread = text_at(
		json_object_get(values, query->event == JFR_CPU ? "sampledThread" : "eventThread"),
		"javaName");
	double weight = 0;

	if (g_str_equal(type, "jdk.JVMInformation") && !reading->summary->arguments)
		reading->summary->arguments = g_strjoin(" ", text_at(values, "jvmArguments"),
							text_at(values, "javaArguments"), NULL);
	/* The recorder's own threads are not the program's. */
	if (!is_counted(query->event, type, values) || g_str_has_prefix(thread, "JFR ") ||
	    (query->threads && !g_regex_match(query->threads, thread, 0, NULL)))
		return true;
	if (stack_trees_full())
		return fail(error, EFBIG,
			    "its stacks have over %d distinct frames; choose some with `threads`",
			    STACK_NODES_MAX);
	if (!weigh(reading, values, &weight, error))
		return false;
	if (weight > 0)
		add_stack(reading, thread, json_object_get(values, "stackTrace"), weight);
	return true;
}

/* Takes white space, and then @wanted if that comes next. */
static bool take(FILE *json, char wanted)
{
	int next = getc(json);

	while (next != EOF && g_ascii_isspace(next))
		next = getc(json);
	if (next != wanted)
		ungetc(next, json);
	return next == wanted;
}

static bool take_all(FILE *json, const char *wanted)
{
	while (*wanted && take(json, *wanted))
		wanted++;
	return !*wanted;
}

static bool read_events(JfrReading *reading, FILE *json, GError **error)
{
	const size_t flags = JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL;
	uint64_t bytes = 0;

	if (!take_all(json, OPENING))
		return fail(error, EINVAL, "it is not a recording in JSON");
	if (take_all(json, CLOSING))
		return true;
	do {
		json_error_t problem;
		json_auto_t *event = json_loadf(json, flags, &problem);

		if (!event)
			return fail(error, EINVAL, "its JSON is damaged: %s", problem.text);
		bytes += (unsigned)problem.position;
		if (bytes > JFR_JSON_BYTES_MAX)
			return fail(error, EFBIG,
				    "it is over %u GiB as JSON; record for less time, or with a "
				    "lower `frequency` or a higher `period`",
				    (unsigned)(JFR_JSON_BYTES_MAX >> 30));
		if (reading->query->cancelled &&
		    __atomic_load_n(reading->query->cancelled, __ATOMIC_RELAXED))
			return fail(error, ECANCELED, "the run has ended");
		if (!add_event(reading, event, error))
			return false;
	} while (take(json, ','));
	return take_all(json, CLOSING) || fail(error, EINVAL, "its JSON ends early");
}

bool jfr_read(FILE *json, const JfrQuery *query, StackTree *tree, JfrSummary *summary,
	      GError **error)
{
	g_autoptr(GHashTable) allocating =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	JfrReading reading = {
		.query = query, .tree = tree, .summary = summary, .allocating = allocating
	};

	tree->fractional = query->event != JFR_CPU;
	return read_events(&reading, json, error);
}

void jfr_summary_clear(JfrSummary *summary)
{
	g_clear_pointer(&summary->arguments, g_free);
}
