#include "tests/fuzz/fuzz.h"

#include <ftw.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/error.h"
#include "util/io.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
	fuzz_one((const char *)data, size);
	return 0;
}

const char *__wrap_g_intern_string(const char *text);
const char *__wrap_g_intern_static_string(const char *text);

/* GLib's own leaks its table on purpose at every 2,048th string, which LeakSanitizer reports. */
const char *__wrap_g_intern_string(const char *text)
{
	static GStringChunk *interned;

	if (!interned)
		interned = g_string_chunk_new(4096);
	return text ? g_string_chunk_insert_const(interned, text) : NULL;
}

const char *__wrap_g_intern_static_string(const char *text)
{
	return __wrap_g_intern_string(text);
}

char *fuzz_text(const char *data, size_t size)
{
	return g_strndup(data, strnlen(data, size));
}

size_t fuzz_piece(const char *data, size_t size)
{
	return MIN(size, 1 + ((unsigned char)*data + size) % 23);
}

bool fuzz_outcome(bool ok, GError **error)
{
	if (ok) {
		g_assert_no_error(*error);
		return true;
	}
	g_assert_nonnull(*error);
	g_assert_true((*error)->domain == PERFMNT_ERROR);
	g_assert_cmpint((*error)->code, >, 0);
	g_assert_cmpstr((*error)->message, !=, "");
	g_clear_error(error);
	return false;
}

void fuzz_assert_same_error(const GError *a, const GError *b)
{
	g_assert_cmpstr(a ? a->message : NULL, ==, b ? b->message : NULL);
	g_assert_cmpint(a ? a->code : 0, ==, b ? b->code : 0);
}

void fuzz_assert_printable(const GString *text)
{
	g_assert_true(g_utf8_validate_len(text->str, text->len, NULL));
	for (const char *c = text->str; *c; c = g_utf8_next_char(c))
		if (*c != '\n' && *c != '\t' && g_unichar_iscntrl(g_utf8_get_char(c)))
			g_error("a control character in:\n%s", text->str);
}

void fuzz_assert_json(const GString *text)
{
	json_error_t error;
	json_t *value = json_loadb(text->str, text->len, JSON_DECODE_INT_AS_REAL, &error);

	if (!value)
		g_error("%s in:\n%s", error.text, text->str);
	json_decref(value);
}

void fuzz_assert_xml(const GString *text)
{
	static const GMarkupParser ignore = { 0 };
	g_autoptr(GMarkupParseContext) parser = g_markup_parse_context_new(&ignore, 0, NULL, NULL);
	g_autoptr(GError) error = NULL;

	if (g_markup_parse_context_parse(parser, text->str, (gssize)text->len, &error))
		g_markup_parse_context_end_parse(parser, &error);
	g_assert_no_error(error);
}

static char *dir;

static int remove_below(const char *path, G_GNUC_UNUSED const struct stat *status,
			G_GNUC_UNUSED int type, struct FTW *place)
{
	return place->level > 0 ? remove(path) : 0;
}

static void empty_dir(void)
{
	g_assert_cmpint(nftw(dir, remove_below, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT), ==, 0);
}

static void remove_dir(void)
{
	empty_dir();
	remove(dir);
}

int fuzz_empty_dir(void)
{
	static int fd;

	if (!dir) {
		dir = g_dir_make_tmp("perfmnt-fuzz.XXXXXX", NULL);
		g_assert_nonnull(dir);
		fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		atexit(remove_dir);
	}
	empty_dir();
	return fd;
}
