#include "util/reader.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "util/io.h"

static void show_lines(Reader *reader, GString *out)
{
	for (Line line; reader_next_line(reader, &line);)
		g_string_append_printf(out, "%u:%zu:%s%s%s|", (unsigned)line.number, line.indent,
				       line.text, line.too_long ? "<long>" : "",
				       line.unfinished ? "<cut>" : "");
}

static void gives_the_same_lines_for_any_pieces(void)
{
	const char text[] = "\357\273\277one\r\n\r\n  two \rthree\nfar too long\r\n\357\273\277end";

	for (size_t piece = 1; piece < sizeof(text); piece++) {
		g_autoptr(Reader) reader = reader_new_fed(8);
		g_autoptr(GString) out = g_string_new(NULL);

		for (size_t at = 0; at < strlen(text); at += piece) {
			reader_feed(reader, text + at, MIN(piece, strlen(text) - at));
			show_lines(reader, out);
		}
		reader_finish(reader);
		show_lines(reader, out);
		g_assert_cmpstr(out->str, ==, "1:0:one|3:2:two|4:0:three|5:0:<long>|6:0:end<cut>|");
	}
}

static void passes_many_lines_at_once(void)
{
	g_autoptr(Reader) reader = reader_new_fed(8);
	Line lines;

	reader_feed(reader, "a\r\n\n b\rc", 8);
	g_assert_true(reader_next_lines(reader, &lines));
	g_assert_cmpmem(lines.text, lines.length, "a\n\n b\n", 6);
	g_assert_false(reader_next_lines(reader, &lines));
	reader_finish(reader);
	g_assert_true(reader_next_lines(reader, &lines));
	g_assert_cmpmem(lines.text, lines.length, "c", 1);
}

static void reads_lines_longer_than_one_read(void)
{
	const size_t limit = 1 << 20;
	g_autofree char *xs = g_strnfill(limit, 'x');
	g_autofree char *text = g_strconcat(xs, "\n", xs, xs, "\na\rb\n", NULL);
	auto_close int fd = memfd_create("lines", MFD_CLOEXEC);
	g_autoptr(Reader) reader = reader_new(fd, NULL);
	g_autoptr(GString) out = g_string_new(NULL);
	Line line;

	g_assert_true(io_write_all(fd, text, strlen(text)));
	lseek(fd, 0, SEEK_SET);
	reader_set_line_max(reader, limit);
	g_assert_true(reader_next_line(reader, &line));
	g_assert_cmpuint(line.length, ==, limit);
	show_lines(reader, out);
	g_assert_cmpstr(out->str, ==, "2:0:<long>|3:0:a\rb|");
	g_assert_cmpuint(reader_offset(reader), ==, strlen(text));
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/reader/pieces", gives_the_same_lines_for_any_pieces);
	g_test_add_func("/reader/many-lines", passes_many_lines_at_once);
	g_test_add_func("/reader/long-lines", reads_lines_longer_than_one_read);
	return g_test_run();
}
