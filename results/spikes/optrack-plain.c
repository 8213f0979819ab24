#include "results/spikes/optrack-plain.h"

#include <string.h>

#include "results/spikes/digits.h"

#define SLOT_BITS 12
#define NAME_BYTES_MAX 96
/* Three words that overlap hold all of a name up to this long. */
#define PRINT_BYTES 24

typedef struct {
	uint64_t head, middle, tail;
} Print;

typedef struct {
	Print print;
	unsigned length, function;
	char name[NAME_BYTES_MAX];
} Known;

struct plain_lane {
	Known slots[1 << SLOT_BITS];
	/*
	 * All but the last eight digits of a time change only ten times a second. These are the
	 * latest: as text with the space before them, where that lies in a word, and as a number.
	 */
	uint64_t high_text, high_mask, high_value;
	size_t digits;
};

PlainLane *plain_lane_new(void)
{
	return g_new0(PlainLane, 1);
}

/* Reads eight bytes from @name, however short it is. */
static inline Print print_of(const char *name, size_t length)
{
	if (length < 8)
		return (Print){ digits_load(name) << (64 - 8 * length), 0, 0 };
	return (Print){ digits_load(name), digits_load(name + (length - 8) / 2),
			digits_load(name + length - 8) };
}

static inline Known *slot_of(PlainLane *lane, Print print)
{
	uint64_t mix =
		(print.head + print.middle * 31 + print.tail * 961) * UINT64_C(0x9e3779b97f4a7c15);

	return &lane->slots[mix >> (64 - SLOT_BITS)];
}

void plain_lane_learn(PlainLane *lane, const char *name, size_t length, unsigned function)
{
	Known known = { .length = length, .function = function };

	if (length > NAME_BYTES_MAX)
		return;
	memcpy(known.name, name, length);
	known.print = print_of(known.name, length);
	*slot_of(lane, known.print) = known;
}

static inline const Known *recall(PlainLane *lane, const char *name, size_t length)
{
	Print print = print_of(name, length);
	const Known *known = slot_of(lane, print);
	uint64_t difference = (known->print.head ^ print.head) |
			      (known->print.middle ^ print.middle) |
			      (known->print.tail ^ print.tail) | (known->length ^ length);

	if (difference || (length > PRINT_BYTES && memcmp(known->name, name, length) != 0))
		return NULL;
	return known;
}

/* The number of digits before @end, which follow a space; or 0. */
static inline size_t read_time(PlainLane *lane, const char *start, const char *end, uint64_t *time)
{
	bool fits = end - start >= 16;
	uint64_t low;

	if (fits && lane->high_mask &&
	    (digits_load(end - 16) & lane->high_mask) == lane->high_text &&
	    digits_parse_word(end - 8, &low) == 8) {
		*time = lane->high_value + low;
		return lane->digits;
	}

	size_t digits = digits_parse_last(start, end, time);
	if (digits == 0 || end[-(ssize_t)digits - 1] != ' ')
		return 0;
	if (fits && digits >= 8 && digits < 16) {
		lane->high_mask = UINT64_MAX << 8 * (15 - digits);
		lane->high_text = digits_load(end - 16) & lane->high_mask;
		lane->high_value = *time - *time % 100000000;
		lane->digits = digits;
	}
	return digits;
}

bool plain_lane_read(PlainLane *lane, Optrack *log, GError **error)
{
	size_t size;
	uint64_t line = reader_lines(log->reader), first_line = line;
	const char *first = reader_buffered(log->reader, &size), *at = first, *limit = first + size;

	while (limit - at >= 16 && (at[0] == '0' || at[0] == '1') && at[1] == ' ') {
		const char *name = at + 2, *newline = memchr(name, '\n', limit - name);
		const char *end = newline ? newline - (newline[-1] == '\r') : NULL;
		uint64_t time;
		size_t digits = end ? read_time(lane, at, end, &time) : 0;
		ssize_t length = digits ? end - digits - 1 - name : 0;
		const Known *known = length > 0 ? recall(lane, name, length) : NULL;

		if (!known)
			break;
		if (!trace_record(log->matcher, at[0] == '1', known->function, time, ++line, error))
			return false;
		at = newline + 1;
	}
	reader_skip(log->reader, at - first, line - first_line);
	return true;
}
