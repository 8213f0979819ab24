#include <inttypes.h>
#include <string.h>

#include "results/spikes/optrack.h"
#include "util/error.h"

/* Both are in the byte order of the machine that wrote them. Version 2 ends before @padding. */
typedef struct {
	uint32_t version, internal, ticks_per_us, padding;
	uint64_t unix_seconds;
} OptrackHeader;

typedef struct {
	uint64_t ticks;
	uint16_t id, exits;
	uint32_t padding;
} BinaryRecord;

#define IDS (UINT16_MAX + 1)

/* An id of the map. It becomes one of the trace's functions when a record first uses it. */
typedef struct {
	const char *name;
	bool used;
	int function;
} MapEntry;

bool optrack_is_binary(Reader *reader)
{
	size_t size;
	const char *data = reader_peek(reader, &size);
	OptrackHeader header = { 0 };

	memcpy(&header, data, MIN(size, sizeof(header)));
	return (header.version == 2 || header.version == 3) && header.internal <= 1;
}

char *optrack_map_path(const char *path, GError **error)
{
	g_autofree char *base = g_path_get_basename(path);
	const char *pid = g_str_has_prefix(base, "optrack.") ? base + strlen("optrack.") : "";
	int digits = (int)strspn(pid, "0123456789");

	if (digits > 0)
		return g_strdup_printf("%.*s" OPTRACK_MAP_PREFIX "%.*s",
				       (int)(strlen(path) - strlen(base)), path, digits, pid);
	fail(error, ENOENT,
	     "it is a binary log, whose map file is found by its name; call it "
	     "optrack.PID.SESSION, beside " OPTRACK_MAP_PREFIX "PID");
	return NULL;
}

static bool read_map(Reader *reader, MapEntry *map, GStringChunk *names, GError **error)
{
	Line line;

	while (reader_next_line(reader, &line)) {
		char *name;
		uint64_t id = g_ascii_strtoull(line.text, &name, 10);

		if (id > 0 && id < IDS && !map[id].name && g_ascii_isspace(*name) &&
		    strlen(line.text) == line.length)
			map[id].name = g_string_chunk_insert(names, g_strchug(name));
		else if (!line.unfinished)
			return fail(error, EINVAL,
				    "line %" PRIu64
				    " of its map file is not a new id and a function",
				    line.number);
	}
	if (reader_check_end(reader, error))
		return true;
	g_prefix_error(error, "its map file: ");
	return false;
}

static bool add_record(Optrack *log, MapEntry *map, const BinaryRecord *record, double ticks_per_ns,
		       uint64_t number, GError **error)
{
	/* As WiredTiger's own decoder rounds, so that both forms of a log give the same result. */
	double ns = (double)record->ticks / ticks_per_ns;
	MapEntry *entry = &map[record->id];

	if (record->exits > 1 || ns >= 0x1p63) {
		trace_fault(log->matcher, number, "unreadable: this is no entry or exit");
		return true;
	}
	if (!entry->name) {
		trace_fault(log->matcher, number, "unreadable: the map file has no function %u",
			    record->id);
		return true;
	}
	if (!entry->used)
		entry->function =
			trace_function(log->matcher, entry->name, strlen(entry->name), error);
	entry->used = true;
	return entry->function >= 0 && trace_record(log->matcher, record->exits, entry->function,
						    (uint64_t)ns, number, error);
}

static bool read_records(Optrack *log, MapEntry *map, double ticks_per_ns, GError **error)
{
	uint64_t number = 1;
	size_t left;

	for (const char *data; (data = reader_take(log->reader, sizeof(BinaryRecord))); number++) {
		BinaryRecord record;

		memcpy(&record, data, sizeof(record));
		if (reader_offset(log->reader) > log->skip_bytes &&
		    !add_record(log, map, &record, ticks_per_ns, number, error))
			return false;
	}
	reader_peek(log->reader, &left);
	if (left > 0)
		trace_fault(log->matcher, number, "cut off: the record has %zu of its %zu bytes",
			    left, sizeof(BinaryRecord));
	return reader_check_end(log->reader, error);
}

bool optrack_read_binary(Optrack *log, Reader *map_reader, GError **error)
{
	g_autoptr(GStringChunk) names = g_string_chunk_new(4096);
	g_autofree MapEntry *map = g_new0(MapEntry, IDS);
	OptrackHeader header = { 0 };
	size_t size;
	const char *data = reader_peek(log->reader, &size);

	memcpy(&header, data, MIN(size, sizeof(header)));
	if (!reader_take(log->reader,
			 header.version == 2 ? offsetof(OptrackHeader, padding) : sizeof(header))) {
		trace_fault(log->matcher, 1, "cut off: the header is incomplete");
		return reader_check_end(log->reader, error);
	}
	if (header.ticks_per_us == 0)
		return fail(error, EINVAL, "it is not a trace: its header gives no clock rate");
	if (header.version > 2)
		log->unix_seconds = header.unix_seconds;
	return read_map(map_reader, map, names, error) &&
	       read_records(log, map, header.ticks_per_us / 1000.0, error);
}
