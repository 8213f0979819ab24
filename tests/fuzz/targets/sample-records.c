/*
 * Well-formed samples, forks, names, mappings and exits, in any order. Each that was written is
 * delivered once, whole and in time order, and a new mapping replaces only what it covers.
 */
#include "collectors/profile/processes.h"
#include "collectors/profile/sampler.h"
#include "tests/fuzz/kernel.h"

/* Past the kernel's largest pid, so that no real process is looked up. */
#define LAUNCHER 5000000
#define ADDRESSES 512
#define CHAIN_MAX 15

typedef struct {
	Processes *processes;
	uint64_t last_ns;
	unsigned written, delivered;
	/* Of the addresses in samples: those that were written, less those that were delivered. */
	uint64_t balance;
} Stream;

static void note_delivery(Stream *stream, uint64_t time_ns)
{
	g_assert_cmpuint(time_ns, >, stream->last_ns);
	stream->last_ns = time_ns;
	stream->delivered++;
}

static void take_sample(void *data, const Sample *sample)
{
	Stream *stream = data;

	note_delivery(stream, sample->time_ns);
	for (size_t i = 0; i < sample->kernel_depth; i++)
		stream->balance -= sample->kernel[i] << 32;
	for (size_t i = 0; i < sample->user_depth; i++)
		stream->balance -= sample->user[i];
	processes_task(stream->processes, sample->pid, sample->tid);
}

/* For each address, its offset in the file, or UINT64_MAX. */
static void list_offsets(const SampledTask *task, uint64_t offsets[ADDRESSES])
{
	for (uint64_t address = 0; address < ADDRESSES; address++) {
		const Mapping *mapping = mappings_find(task->process->mappings, address);

		offsets[address] = mapping ? mapping_offset(mapping, address) : UINT64_MAX;
	}
}

static void take_change(void *data, const struct perf_event_header *record, uint64_t time_ns,
			G_GNUC_UNUSED int cpu)
{
	Stream *stream = data;
	const uint64_t *words = (const uint64_t *)(record + 1);
	pid_t pid = *(const pid_t *)words;
	const SampledTask *task = record->type == PERF_RECORD_MMAP2
					  ? processes_task(stream->processes, pid, pid)
					  : NULL;
	uint64_t expected[ADDRESSES], found[ADDRESSES];

	note_delivery(stream, time_ns);
	if (task)
		list_offsets(task, expected);
	processes_apply(stream->processes, record, time_ns);
	if (!task)
		return;
	for (uint64_t i = 0; i < words[2]; i++)
		expected[words[1] + i] = words[3] + i;
	list_offsets(task, found);
	g_assert_cmpmem(found, sizeof(found), expected, sizeof(expected));
}

static uint64_t choose_two_ids(Choices *choices)
{
	uint64_t both = choose(choices, 1);

	return (LAUNCHER + both % 4) | (LAUNCHER + both / 4 % 4) << 32;
}

static void write_sample(Stream *stream, Choices *choices, unsigned ring, uint64_t now_ns)
{
	static const uint64_t contexts[] = { PERF_CONTEXT_KERNEL, PERF_CONTEXT_GUEST,
					     PERF_CONTEXT_USER };
	static const uint64_t weights[] = { UINT64_C(1) << 32, 0, 1 };
	uint64_t words[4 + 3 * (1 + CHAIN_MAX)] = { choose_two_ids(choices), now_ns };
	uint64_t *next = words + 4, sum = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(contexts); i++) {
		unsigned depth = choose(choices, 1) % (CHAIN_MAX + 1);

		if (depth > 0)
			*next++ = contexts[i];
		for (; depth > 0; depth--) {
			*next = choose(choices, 1);
			sum += *next++ * weights[i];
		}
	}
	words[3] = next - (words + 4);
	if (kernel_write(ring, (struct perf_event_header){ .type = PERF_RECORD_SAMPLE }, words,
			 (next - words) * sizeof(*words), NULL, 0)) {
		stream->written++;
		stream->balance += sum;
	}
}

static void write_change(Stream *stream, Choices *choices, unsigned ring, uint64_t now_ns)
{
	static const struct perf_event_header kinds[] = {
		{ PERF_RECORD_FORK, 0, 24 },  { PERF_RECORD_EXIT, 0, 24 },
		{ PERF_RECORD_COMM, 0, 16 },  { PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, 16 },
		{ PERF_RECORD_MMAP2, 0, 72 },
	};
	struct perf_event_header kind = kinds[choose(choices, 1) % G_N_ELEMENTS(kinds)];
	uint64_t words[9] = { choose_two_ids(choices) }, trailer[3] = { words[0], now_ns };

	if (kind.type == PERF_RECORD_MMAP2) {
		words[1] = choose(choices, 1);
		words[2] = 1 + choose(choices, 1);
		words[3] = choose(choices, 2);
		strcpy((char *)&words[8], "//anon");
	} else if (kind.type == PERF_RECORD_COMM) {
		strcpy((char *)&words[1], "worker");
	} else {
		words[1] = choose_two_ids(choices);
	}
	stream->written += kernel_write(ring, kind, words, kind.size, trailer, sizeof(trailer));
}

void fuzz_one(const char *data, size_t size)
{
	Notes *notes = notes_new();
	Sampler *sampler = sampler_new(&(ProfileOptions){ .event = "cpu-clock" }, notes, NULL);
	Stream stream = { .processes = processes_new(LAUNCHER, NULL) };
	SamplerSink sink = { take_sample, take_change, &stream };
	Choices choices = { data, size };

	for (uint64_t now_ns = 1; choices.size > 0; now_ns++) {
		unsigned step = choose(&choices, 1);

		if (step % 8 == 7)
			sampler_drain(sampler, &sink);
		else
			(step % 8 < 2 ? write_sample : write_change)(&stream, &choices, step / 8,
								     now_ns);
	}
	sampler_stop(sampler, &sink);
	g_assert_cmpuint(stream.delivered, ==, stream.written);
	g_assert_cmpuint(stream.balance, ==, 0);

	processes_free(stream.processes);
	sampler_free(sampler);
	notes_free(notes);
	kernel_forget_rings();
}
