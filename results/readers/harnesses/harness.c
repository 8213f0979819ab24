#include "results/readers/harnesses/harness.h"

#include <string.h>

#include "results/readers/harnesses/format.h"
#include "util/error.h"

#define LINE_BYTES_MAX (1 << 20)
#define QUOTED_BYTES 120

static const HarnessFormat *const formats[] = {
	&go_format,  &google_benchmark_format, &criterion_format,
	&jmh_format, &pytest_benchmark_format,
};

static const char *find(const char *from, const char *end, const char *text)
{
	return memmem(from, end - from, text, strlen(text));
}

/* @marks ends with NULL. */
static const char *find_any(const GString *output, const char *const *marks)
{
	const char *at = NULL;

	for (; *marks && !at; marks++)
		at = find(output->str, output->str + output->len, *marks);
	return at;
}

static const char *line_start(const char *start, const char *at)
{
	const char *newline = memrchr(start, '\n', at - start);

	return newline ? newline + 1 : start;
}

/* Puts the number and the text of the line that holds @at before the error. Returns false. */
static bool blame_line(const GString *output, const char *at, GError **error)
{
	const char *start = line_start(output->str, at);
	g_autofree char *text = g_strndup(start, MIN(strcspn(start, "\n"), QUOTED_BYTES));
	unsigned number = 1;

	for (const char *c = output->str; c < start; c++)
		number += *c == '\n';
	g_prefix_error(error, "line %u, \"%s\": ", number, g_strstrip(text));
	return false;
}

/*
 * Where the document starts that holds @key: at a @bracket that begins an unindented line, or
 * that ends one, as it does after pytest's progress. NULL if there is none after @from.
 */
static const char *find_document(const char *from, const char *key, char bracket)
{
	for (const char *end = key; end > from;) {
		const char *line = line_start(from, end);

		if (*line == bracket)
			return line;
		if (!g_ascii_isspace(*line) && *line != '"' && end[-1] == bracket)
			return end - 1;
		end = line - (line > from);
	}
	return NULL;
}

/* Google Benchmark and Python write a bare NaN or Infinity, which is not JSON. It becomes "". */
static char *hide_non_numbers(const GString *output)
{
	char *copy = g_memdup2(output->str, output->len + 1);

	for (char *at = copy; (at = (char *)find(at, copy + output->len, "\":"));) {
		at += 2 + strspn(at + 2, " ");

		const char *word = at + (*at == '-');
		if (strncmp(word, "NaN", 3) == 0 || strncmp(word, "Infinity", 8) == 0) {
			memset(at, ' ', strcspn(at, ",}\n"));
			at[0] = at[1] = '"';
		}
	}
	return copy;
}

static bool read_json(const HarnessFormat *format, const GString *output, Benchmarks *benchmarks,
		      GError **error)
{
	const char *key = format->json_key
				  ? find(output->str, output->str + output->len, format->json_key)
				  : NULL;
	if (!key)
		return true;

	g_autofree char *text = hide_non_numbers(output);
	const char *from = text, *end = text + output->len;
	while ((key = find(from, end, format->json_key))) {
		const char *start = find_document(from, key, format->json_start);
		json_error_t fault;

		from = key + 1;
		if (!start)
			continue;

		json_t *document =
			json_loadb(start, end - start,
				   JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL, &fault);
		const char *stop = start + MAX(fault.position, 1);
		if (!document) {
			fail(error, EINVAL, "the JSON is broken: %s", fault.text);
			return blame_line(output, output->str + (stop - 1 - text), error);
		}

		bool ok = format->read_json(document, benchmarks, error);
		json_decref(document);
		if (!ok)
			return blame_line(output, output->str + (start - text), error);
		from = MAX(from, stop);
	}
	return true;
}

static bool read_text(const HarnessFormat *format, const GString *output, Benchmarks *benchmarks,
		      GError **error)
{
	if (!find_any(output, format->text_marks))
		return true;

	g_autoptr(Reader) reader = reader_new_for_data(output->str, output->len);
	reader_set_line_max(reader, LINE_BYTES_MAX);
	return format->read_text(reader, benchmarks, error) ||
	       blame_line(output, output->str + reader_offset(reader) - 1, error);
}

static bool check_failure_marks(const HarnessFormat *format, const GString *output, GError **error)
{
	const char *at = find_any(output, format->failure_marks);

	if (!at)
		return true;
	fail(error, ECHILD, "a benchmark failed; mend it, or filter it out");
	return blame_line(output, at + 1, error);
}

/* JSON comes first, since it has all the digits. The result may be empty; NULL on error. */
static Benchmarks *read_format(const HarnessFormat *format, const GString *output, unsigned cpus,
			       GError **error)
{
	g_autoptr(Benchmarks) from_json = benchmarks_new(cpus);
	g_autoptr(Benchmarks) from_text = benchmarks_new(cpus);
	g_autoptr(GError) json_error = NULL;

	if (read_json(format, output, from_json, &json_error) && from_json->in_order->len > 0)
		return g_steal_pointer(&from_json);
	if (!read_text(format, output, from_text, error))
		return NULL;
	/* Beside results as text, the key was in something else that the program printed. */
	if (!json_error || (from_text->in_order->len > 0 && from_json->in_order->len == 0))
		return g_steal_pointer(&from_text);
	g_propagate_error(error, g_steal_pointer(&json_error));
	return NULL;
}

/* Sets *@result, unless @automatic and the output is not of this format. */
static bool try_format(const HarnessFormat *format, bool automatic, const GString *output,
		       unsigned cpus, Benchmarks **result, GError **error)
{
	g_autoptr(GError) cause = NULL;
	g_autoptr(Benchmarks) benchmarks = read_format(format, output, cpus, &cause);
	bool empty = benchmarks && benchmarks->in_order->len == 0;

	if (empty && automatic)
		return true;
	/* A failure explains whatever else is wrong with the output. */
	if (!check_failure_marks(format, output, error)) {
		g_prefix_error(error, "format %s: ", format->name);
		return false;
	}
	if (empty)
		return fail(error, ENODATA, "format %s: standard output holds no benchmark; %s",
			    format->name, format->advice);
	if (cause && (cause->code == EINVAL || cause->code == EDOM))
		return fail(error, cause->code, "format %s: %s; %s", format->name, cause->message,
			    format->advice);
	if (cause)
		return fail(error, cause->code, "format %s: %s", format->name, cause->message);
	if (*result)
		return fail(error, EINVAL,
			    "format auto: the output holds results of %s and of another harness; "
			    "set \"format\" to one of them",
			    format->name);
	*result = g_steal_pointer(&benchmarks);
	return true;
}

/* Output that was pasted from a web page has no-break spaces. */
static GString *copy_with_plain_spaces(const GString *text)
{
	GString *copy = g_string_sized_new(text->len);

	for (const char *from = text->str, *end = from + text->len; from < end;) {
		const char *at = find(from, end, "\u00a0");

		g_string_append_len(copy, from, (at ? at : end) - from);
		if (at)
			g_string_append_c(copy, ' ');
		from = at ? at + strlen("\u00a0") : end;
	}
	return copy;
}

Benchmarks *harness_read(const char *format, const GString *text, unsigned cpus, GError **error)
{
	bool automatic = g_str_equal(format, "auto");
	g_autoptr(GString) output = copy_with_plain_spaces(text);
	g_autoptr(Benchmarks) result = NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
		if ((automatic || g_str_equal(format, formats[i]->name)) &&
		    !try_format(formats[i], automatic, output, cpus, &result, error))
			return NULL;
	if (!result)
		fail(error, ENODATA,
		     "format auto: standard output holds no benchmark of a known harness; set "
		     "\"format\" to the harness for advice, or use [metrics]");
	return g_steal_pointer(&result);
}
