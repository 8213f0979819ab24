#include "results/spikes/trace.h"

#include <inttypes.h>
#include <string.h>

#include "results/render/numbers.h"
#include "results/spikes/bulk.h"
#include "results/spikes/spool.h"
#include "util/clock.h"
#include "util/error.h"
#include "util/text.h"

/* The duration of a call that is still open, or was dropped. */
#define INCOMPLETE UINT64_MAX
#define RECENT_BITS 12

G_STATIC_ASSERT(sizeof(TracedCall) == 20);
G_STATIC_ASSERT(TRACE_FUNCTIONS_MAX <= 1 << 14 && TRACE_DEPTH_MAX <= 1 << 18);

typedef struct {
	size_t call;
	uint64_t line;
} OpenCall;

struct trace_matcher {
	Trace *trace;
	size_t capacity;
	unsigned errors_max;
	/* From a name in Trace.names to its index plus one. */
	GHashTable *numbers;
	/* A cache of @numbers, whose lookup would take a quarter of the whole analysis. */
	int recent[1 << RECENT_BITS];
	uint64_t latest_time;
	unsigned depth;
	/* Spares an exit without an entry a search of the whole stack. */
	unsigned open_count[TRACE_FUNCTIONS_MAX];
	OpenCall *stack;
};

Trace *trace_new(const char *label)
{
	Trace *trace = g_new0(Trace, 1);

	trace->label = g_strdup(label);
	trace->names = g_ptr_array_new_with_free_func(g_free);
	trace->errors = g_string_new(NULL);
	return trace;
}

void trace_free(Trace *trace)
{
	if (!trace)
		return;
	g_free(trace->label);
	g_free(trace->calls);
	g_ptr_array_unref(trace->names);
	g_string_free(trace->errors, TRUE);
	g_free(trace);
}

TraceMatcher *trace_match(Trace *trace, unsigned errors_max)
{
	TraceMatcher *matcher = g_new0(TraceMatcher, 1);

	matcher->trace = trace;
	matcher->errors_max = errors_max;
	matcher->numbers = g_hash_table_new(g_str_hash, g_str_equal);
	matcher->stack = g_new(OpenCall, TRACE_DEPTH_MAX);
	return matcher;
}

void trace_match_free(TraceMatcher *matcher)
{
	if (!matcher)
		return;
	g_hash_table_unref(matcher->numbers);
	g_free(matcher->stack);
	g_free(matcher);
}

static const char *name_of(const TraceMatcher *matcher, unsigned function)
{
	return matcher->trace->names->pdata[function];
}

static TracedCall *innermost(const TraceMatcher *matcher)
{
	return &matcher->trace->calls[matcher->stack[matcher->depth - 1].call];
}

static int find_or_add(TraceMatcher *matcher, const char *name, GError **error)
{
	GPtrArray *names = matcher->trace->names;
	int known = GPOINTER_TO_INT(g_hash_table_lookup(matcher->numbers, name));
	if (known)
		return known - 1;
	if (names->len == TRACE_FUNCTIONS_MAX) {
		fail(error, EFBIG,
		     "it has more than the limit of %d functions; keep arguments out of their "
		     "names",
		     TRACE_FUNCTIONS_MAX);
		return -1;
	}
	g_ptr_array_add(names, g_strdup(name));
	g_hash_table_insert(matcher->numbers, names->pdata[names->len - 1],
			    GINT_TO_POINTER(names->len));
	return (int)names->len - 1;
}

/* From only the middle and the end of a long name, which is where names mostly differ. */
static unsigned recent_slot(const char *name, size_t length)
{
	uint64_t middle = 0, end;

	if (length < sizeof(end)) {
		end = g_str_hash(name);
	} else {
		memcpy(&middle, name + (length - sizeof(end)) / 2, sizeof(middle));
		memcpy(&end, name + length - sizeof(end), sizeof(end));
	}
	return ((middle * 31 + end + length) * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - RECENT_BITS);
}

int trace_function(TraceMatcher *matcher, const char *name, size_t length, GError **error)
{
	int *recent = &matcher->recent[recent_slot(name, length)];

	if (*recent == 0 || strcmp(name, name_of(matcher, *recent - 1)) != 0)
		*recent = find_or_add(matcher, name, error) + 1;
	return *recent - 1;
}

void trace_fault(TraceMatcher *matcher, uint64_t line, const char *format, ...)
{
	Trace *trace = matcher->trace;
	va_list args;

	if (++trace->faults > matcher->errors_max)
		return;
	va_start(args, format);
	g_autofree char *message = g_strdup_vprintf(format, args);
	va_end(args);

	text_append_line(trace->errors, trace->label);
	g_string_append_printf(trace->errors, ":%" PRIu64 ": ", line);
	text_append_line(trace->errors, message);
	g_string_append_c(trace->errors, '\n');
}

/* Drops the open calls from @depth inwards. */
static void drop_open(TraceMatcher *matcher, unsigned depth, const char *reason)
{
	for (unsigned i = depth; i < matcher->depth; i++) {
		unsigned function = matcher->trace->calls[matcher->stack[i].call].function;

		trace_fault(matcher, matcher->stack[i].line,
			    "unmatched: the entry of %.200s has no exit %s",
			    name_of(matcher, function), reason);
		matcher->open_count[function]--;
	}
	matcher->depth = depth;
}

static bool grow(TraceMatcher *matcher, GError **error)
{
	Trace *trace = matcher->trace;
	size_t capacity = matcher->capacity + matcher->capacity / 2 + 256;
	TracedCall *calls = bulk_resize(trace->calls, capacity, sizeof(TracedCall));

	if (!calls)
		return fail(error, ENOMEM,
			    "out of memory after %zu calls; analyse a part of the trace at a time",
			    trace->count);
	trace->calls = calls;
	matcher->capacity = capacity;
	return true;
}

static bool enter(TraceMatcher *matcher, unsigned function, uint64_t time, uint64_t line,
		  GError **error)
{
	Trace *trace = matcher->trace;

	if (trace->count == matcher->capacity && !grow(matcher, error))
		return false;
	/* Such a stack is made of entries whose exits were never logged, so start afresh. */
	if (matcher->depth == TRACE_DEPTH_MAX)
		drop_open(matcher, 0,
			  "within the limit of " G_STRINGIFY(TRACE_DEPTH_MAX) " nested calls");

	trace->calls[trace->count] = (TracedCall){ time, INCOMPLETE, function, matcher->depth };
	matcher->stack[matcher->depth++] = (OpenCall){ trace->count++, line };
	matcher->open_count[function]++;
	return true;
}

static void leave(TraceMatcher *matcher, unsigned function, uint64_t time, uint64_t line)
{
	if (matcher->open_count[function] == 0) {
		trace_fault(matcher, line, "unmatched: the exit of %.200s has no entry",
			    name_of(matcher, function));
		return;
	}

	unsigned depth = matcher->depth;
	while (matcher->trace->calls[matcher->stack[depth - 1].call].function != function)
		depth--;
	if (depth < matcher->depth)
		drop_open(matcher, depth, "before that of its caller");

	TracedCall *call = innermost(matcher);
	matcher->depth--;
	matcher->open_count[function]--;
	if (time >= call->start_ns)
		call->duration_ns = time - call->start_ns;
	else
		trace_fault(matcher, line,
			    "backward: %.200s ends before its entry on line %" PRIu64
			    ", so the call is dropped",
			    name_of(matcher, function), matcher->stack[matcher->depth].line);
}

bool trace_record(TraceMatcher *matcher, bool exits, unsigned function, uint64_t time,
		  uint64_t line, GError **error)
{
	matcher->trace->records++;
	if (time < matcher->latest_time)
		trace_fault(matcher, line, "backward: the time falls from %" PRIu64 " to %" PRIu64,
			    matcher->latest_time, time);
	matcher->latest_time = time;
	if (!exits)
		return enter(matcher, function, time, line, error);
	leave(matcher, function, time, line);
	return true;
}

void trace_match_end(TraceMatcher *matcher)
{
	Trace *trace = matcher->trace;

	trace->unfinished_count = MIN(matcher->depth, TRACE_UNFINISHED_MAX);
	for (unsigned i = 0; i < trace->unfinished_count; i++) {
		unsigned depth = matcher->depth - trace->unfinished_count + i;
		const TracedCall *call = &trace->calls[matcher->stack[depth].call];

		trace->unfinished[i] =
			(UnfinishedCall){ name_of(matcher, call->function), call->start_ns, depth };
	}
	drop_open(matcher, 0, "before the file ends");
	if (trace->faults <= matcher->errors_max)
		return;
	text_append_line(trace->errors, trace->label);
	g_string_append_printf(trace->errors, ": %" PRIu64 " more, past the limit of %u\n",
			       trace->faults - matcher->errors_max, matcher->errors_max);
}

static void write_record(Spool *spool, const Trace *trace, const TracedCall *call, bool exits)
{
	g_string_append(spool->text, exits ? "1 " : "0 ");
	g_string_append(spool->text, trace->names->pdata[call->function]);
	g_string_append_c(spool->text, ' ');
	numbers_append_count(spool->text, exits ? call_end_ns(call) : call->start_ns);
	g_string_append_c(spool->text, '\n');
	spool_drain(spool);
}

bool trace_write_clean(const Trace *trace, uint64_t unix_seconds, int dir_fd, const char *path,
		       GError **error)
{
	g_autofree const TracedCall **open = g_new(const TracedCall *, TRACE_DEPTH_MAX);
	Spool spool = spool_open(dir_fd, path);
	size_t depth = 0;

	if (unix_seconds)
		g_string_append_printf(spool.text, "%" PRIu64 "\n", unix_seconds);
	for (size_t i = 0; i < trace->count; i++) {
		const TracedCall *call = &trace->calls[i];

		while (depth > 0 && open[depth - 1]->depth >= call->depth)
			write_record(&spool, trace, open[--depth], true);
		if (call->duration_ns == INCOMPLETE)
			continue;
		write_record(&spool, trace, call, false);
		open[depth++] = call;
	}
	while (depth > 0)
		write_record(&spool, trace, open[--depth], true);
	return spool_close(&spool, error);
}

static uint64_t to_ns(uint64_t time, uint64_t units_per_second)
{
	return time / units_per_second * NS_PER_S +
	       (uint64_t)((long double)(time % units_per_second) * NS_PER_S / units_per_second);
}

bool trace_finish(Trace *trace, uint64_t units_per_second, GError **error)
{
	size_t kept = 0;

	for (size_t i = 0; i < trace->count; i++) {
		TracedCall call = trace->calls[i];
		uint64_t end = call_end_ns(&call);

		if (call.duration_ns == INCOMPLETE)
			continue;
		if (units_per_second != NS_PER_S) {
			if (end / units_per_second >= INT64_MAX / NS_PER_S)
				return fail(
					error, ERANGE,
					"the time %" PRIu64 " is centuries at %" PRIu64
					" units a second; correct the threshold file's first line",
					end, units_per_second);
			call.start_ns = to_ns(call.start_ns, units_per_second);
			call.duration_ns = to_ns(end, units_per_second) - call.start_ns;
		}
		trace->calls[kept++] = call;
	}
	for (unsigned i = 0; i < trace->unfinished_count; i++)
		trace->unfinished[i].start_ns =
			to_ns(trace->unfinished[i].start_ns, units_per_second);
	trace->count = kept;
	trace->calls = g_renew(TracedCall, trace->calls, kept);
	return true;
}
