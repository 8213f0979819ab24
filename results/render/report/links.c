#include <dirent.h>
#include <string.h>
#include <unistd.h>

#include "results/render/report/parts.h"
#include "util/io.h"
#include "util/text.h"

#define ITERATIONS_MAX 100
#define PROCESSES_MAX 300
#define FILE_BYTES_MAX (16 << 20)

typedef struct {
	GString *out;
	/* Of iterations/. */
	int dir_fd;
	unsigned processes_left;
} Links;

static int by_number(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

/* Of int, rising. */
static GArray *list_iterations(int dir_fd)
{
	GArray *numbers = g_array_new(FALSE, FALSE, sizeof(int));
	auto_close int fd = openat(dir_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);

	if (!dir)
		return numbers;
	fd = -1;
	for (const struct dirent *entry; (entry = readdir(dir));) {
		guint64 number;

		if (g_ascii_string_to_unsigned(entry->d_name, 10, 1, INT_MAX, &number, NULL))
			g_array_append_vals(numbers, &(int){ (int)number }, 1);
	}
	closedir(dir);
	g_array_sort(numbers, by_number);
	return numbers;
}

static bool has_file(const Links *links, int number, const char *name)
{
	g_autofree char *path = g_strdup_printf("%d/%s", number, name);

	return faccessat(links->dir_fd, path, F_OK, 0) == 0;
}

/* Empty if it cannot be read. The caller owns it. */
static char *read_file(const Links *links, int number, const char *name)
{
	g_autofree char *path = g_strdup_printf("%d/%s", number, name);
	GString *text = io_read_at(links->dir_fd, path, FILE_BYTES_MAX, NULL);

	return text ? g_string_free(text, FALSE) : g_strdup("");
}

static void put_identity(const Links *links, int number)
{
	g_autofree char *text = read_file(links, number, "info");
	g_autoptr(GArray) info = pairs_new();

	pairs_parse(info, text);
	json_put_number(links->out, "number", number);
	json_put_cut(links->out, "variant",
		     pairs_get(info, "variant") ? pairs_get(info, "variant") : "", 60);
}

/* The columns of processes.tsv are pid, label, samples and command. */
static void put_process(Links *links, int number, const char *row)
{
	g_auto(GStrv) cells = g_strsplit(row, "\t", 5);
	guint64 pid;

	if (g_strv_length(cells) < 4 ||
	    !g_ascii_string_to_unsigned(cells[0], 10, 1, INT_MAX, &pid, NULL))
		return;

	g_autofree char *graph = g_strdup_printf("profile/%d.svg", (int)pid);
	if (!has_file(links, number, graph))
		return;
	links->processes_left--;
	json_open(links->out, NULL, '{');
	json_put_number(links->out, "pid", (double)pid);
	json_put_cut(links->out, "label", text_unescape(cells[1]), 40);
	json_put_number(links->out, "samples", g_ascii_strtod(cells[2], NULL));
	json_put_cut(links->out, "command", text_unescape(cells[3]), 100);
	json_close(links->out, '}');
}

static void put_profile(Links *links, int number)
{
	g_autofree char *table = read_file(links, number, "profile/processes.tsv");
	char *rest = table;

	json_put_bool(links->out, "diff", has_file(links, number, "profile/diff.svg"));
	json_open(links->out, "processes", '[');
	while (rest && links->processes_left > 0)
		put_process(links, number, strsep(&rest, "\n"));
	json_close(links->out, ']');
}

/* Lists the iterations that have @page. @put_more may be NULL. */
static void put_pages(Links *links, const GArray *numbers, const char *key, const char *page,
		      void (*put_more)(Links *links, int number))
{
	unsigned found = 0;

	json_open(links->out, key, '{');
	json_open(links->out, "iterations", '[');
	for (unsigned i = 0; i < numbers->len; i++) {
		int number = g_array_index(numbers, int, i);

		if (!has_file(links, number, page) || ++found > ITERATIONS_MAX)
			continue;
		json_open(links->out, NULL, '{');
		put_identity(links, number);
		if (put_more)
			put_more(links, number);
		json_close(links->out, '}');
	}
	json_close(links->out, ']');
	json_put_number(links->out, "count", found);
	json_close(links->out, '}');
}

void report_put_links(GString *out, int dir_fd)
{
	auto_close int fd = openat(dir_fd, "iterations", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	Links links = { out, fd, PROCESSES_MAX };
	g_autoptr(GArray) numbers = list_iterations(fd);

	put_pages(&links, numbers, "profiles", "profile/all.svg", put_profile);
	put_pages(&links, numbers, "spikes", "spikes/index.html", NULL);
}
