#include "runner/process/output.h"

#include <glib-unix.h>
#include <string.h>
#include <unistd.h>

#include "util/error.h"
#include "util/io.h"
#include "util/text.h"
#include "util/units.h"

/* The default of /proc/sys/fs/pipe-max-size, which limits all but root. */
#define PIPE_BYTES (1 << 20)
#define UNSAVED_BYTES_MAX (16 << 20)
#define HEAD_BYTES 160
#define TAIL_BYTES 400
#define TAIL_LINES 3

struct output {
	int read_fd, write_fd, file_fd;
	GSource *source;
	size_t pipe_bytes;
	uint64_t keep_bytes, kept_bytes;
	/* For output_copy_to(). */
	int copy_fd;
	uint64_t copy_bytes;
	/* What was kept before there was a file. */
	GString *unsaved;
	GError *write_error;
	GString *head, *tail;
	OutputFacts facts;

	OutputLines *reader;
	void *reader_data;
	Reader *lines;
};

static void keep(Output *output, const char *bytes, size_t size)
{
	uint64_t limit =
		output->unsaved ? MIN(output->keep_bytes, UNSAVED_BYTES_MAX) : output->keep_bytes;
	size_t kept = output->facts.cut ? 0 : MIN(size, limit - output->kept_bytes);

	output->facts.cut |= kept < size;
	output->kept_bytes += kept;
	if (output->unsaved)
		g_string_append_len(output->unsaved, bytes, (gssize)kept);
	else if (!output->write_error && !io_write_all(output->file_fd, bytes, kept))
		fail_errno(&output->write_error, "cannot store the command's output");

	g_string_append_len(output->head, bytes, (gssize)MIN(size, HEAD_BYTES - output->head->len));

	size_t last = MIN(size, TAIL_BYTES);
	g_string_append_len(output->tail, bytes + size - last, (gssize)last);
	if (output->tail->len > TAIL_BYTES)
		g_string_erase(output->tail, 0, (gssize)(output->tail->len - TAIL_BYTES));
}

bool output_pass_lines(Reader *lines, OutputLines *reader, void *data)
{
	bool complete = true;

	for (Line next; reader_next_lines(lines, &next);) {
		if (next.too_long)
			complete = false;
		else
			reader(data, next.text, text_strip_escapes(next.text, next.length));
	}
	return complete;
}

static void pass_lines(Output *output)
{
	if (!output_pass_lines(output->lines, output->reader, output->reader_data))
		output->facts.skipped_long_line = true;
}

static void stop_reading(Output *output)
{
	if (output->source)
		g_source_destroy(output->source);
	g_clear_pointer(&output->source, g_source_unref);
	close_if_open(&output->read_fd);
}

void output_copy_to(Output *output, int fd, uint64_t limit_bytes)
{
	output->copy_fd = fd;
	output->copy_bytes = limit_bytes;
}

static void copy(Output *output, const char *bytes, size_t size)
{
	if (!output->copy_bytes || output->write_error)
		return;
	if (output->facts.bytes > output->copy_bytes)
		fail(&output->write_error, EFBIG,
		     "the output to check is past the limit of %s; raise \"files-limit\"",
		     units_bytes((double)output->copy_bytes).text);
	else if (!io_write_all(output->copy_fd, bytes, size))
		fail_errno(&output->write_error, "cannot store the command's output");
}

/* One read takes all that the pipe holds. */
static void read_once(Output *output)
{
	static char bytes[PIPE_BYTES];
	ssize_t size = read(output->read_fd, bytes, sizeof(bytes));

	if (size == 0)
		stop_reading(output);
	if (size <= 0)
		return;
	output->facts.bytes += size;
	output->facts.filled |= (size_t)size >= output->pipe_bytes - output->pipe_bytes / 16;
	keep(output, bytes, size);
	copy(output, bytes, size);
	if (output->reader) {
		reader_feed(output->lines, bytes, size);
		pass_lines(output);
	}
}

static gboolean on_readable(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
	read_once(data);
	return G_SOURCE_CONTINUE;
}

Output *output_new(uint64_t keep_bytes, OutputLines *reader, void *data, GError **error)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0) {
		fail_errno(error, "cannot make a pipe for the command's output");
		return NULL;
	}

	Output *output = g_new(Output, 1);
	int room = fcntl(ends[0], F_SETPIPE_SZ, PIPE_BYTES);
	*output = (Output){
		.read_fd = ends[0],
		.write_fd = ends[1],
		.file_fd = -1,
		.source = g_unix_fd_source_new(ends[0], G_IO_IN),
		.pipe_bytes = room > 0 ? room : fcntl(ends[0], F_GETPIPE_SZ),
		.keep_bytes = keep_bytes,
		.unsaved = g_string_new(NULL),
		.head = g_string_new(NULL),
		.tail = g_string_new(NULL),
		.reader = reader,
		.reader_data = data,
		.lines = reader_new_fed(OUTPUT_LINE_BYTES_MAX),
	};
	fcntl(output->read_fd, F_SETFL, O_NONBLOCK);
	g_source_set_callback(output->source, G_SOURCE_FUNC(on_readable), output, NULL);
	g_source_attach(output->source, NULL);
	return output;
}

void output_free(Output *output)
{
	if (!output)
		return;
	stop_reading(output);
	close_if_open(&output->write_fd);
	close_if_open(&output->file_fd);
	if (output->unsaved)
		g_string_free(output->unsaved, TRUE);
	g_string_free(output->head, TRUE);
	g_string_free(output->tail, TRUE);
	reader_free(output->lines);
	g_clear_error(&output->write_error);
	g_free(output);
}

int output_write_fd(const Output *output)
{
	return output->write_fd;
}

void output_drain(Output *output)
{
	/* Closing it earlier would make the command's exit wake this process, at its own cost. */
	close_if_open(&output->write_fd);
	for (int i = 0; i < 2 && output->read_fd >= 0; i++)
		read_once(output);
	reader_finish(output->lines);
	if (output->reader)
		pass_lines(output);
	output->reader = NULL;
	output->copy_bytes = 0;
}

bool output_is_closed(const Output *output)
{
	return output->read_fd < 0;
}

bool output_save(Output *output, int dir_fd, const char *path, GError **error)
{
	g_autoptr(GString) kept = g_steal_pointer(&output->unsaved);

	if (!kept)
		return true;
	output->file_fd = io_create_at(dir_fd, path, error);
	return output->file_fd >= 0 && (io_write_all(output->file_fd, kept->str, kept->len) ||
					fail_errno(error, "cannot write %s", path));
}

bool output_check(const Output *output, GError **error)
{
	return !output->write_error ||
	       fail(error, output->write_error->code, "%s", output->write_error->message);
}

OutputFacts output_facts(const Output *output)
{
	return output->facts;
}

/* Those that are not blank. Release with g_ptr_array_unref(). */
static GPtrArray *split_lines(const GString *bytes)
{
	g_autofree char *text = g_utf8_make_valid(bytes->str, (gssize)bytes->len);

	text[text_strip_escapes(text, strlen(text))] = '\0';

	g_auto(GStrv) pieces = g_strsplit_set(text, "\r\n", -1);
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);

	for (char **piece = pieces; *piece; piece++)
		if (*g_strstrip(*piece))
			g_ptr_array_add(lines, g_strdup(*piece));
	return lines;
}

char *output_last_words(const Output *output)
{
	g_autoptr(GPtrArray) first = split_lines(output->head), last = split_lines(output->tail);
	unsigned from = last->len > TAIL_LINES ? last->len - TAIL_LINES : 0;
	GString *words = g_string_new(NULL);

	/* Many programs name the fault first, and then print their usage or a stack. */
	if (first->len && (from > 0 || output->facts.bytes > TAIL_BYTES))
		g_string_printf(words, "%s ... ", (const char *)first->pdata[0]);
	for (unsigned i = from; i < last->len; i++)
		g_string_append_printf(words, "%s%s", i > from ? " | " : "",
				       (const char *)last->pdata[i]);
	return g_string_free(words, words->len == 0);
}
