/* The other pages of a run: its flame graphs and its latency spikes. */
#include <dirent.h>
#include <string.h>
#include <unistd.h>

#include "results/render/report/parts.h"
#include "util/io.h"
#include "util/text.h"

#define ITERATIONS_MAX 100
#define PROCESSES_MAX 300
#define FILE_BYTES_MAX (16 << 20)

static int by_number(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

/* Of int, rising. */
static GArray *list_iterations(int run_fd)
{
	GArray *numbers = g_array_new(FALSE, FALSE, sizeof(int));
	auto_close int fd = openat(run_fd, "iterations", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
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

static bool has_file(int run_fd, const char *dir, const char *name)
{
	g_autofree char *path = g_build_filename(dir, name, NULL);

	return faccessat(run_fd, path, F_OK, 0) == 0;
}

/* Empty if it cannot be read. The caller owns it. */
static char *read_file(int run_fd, const char *dir, const char *name)
{
	g_autofree char *path = g_build_filename(dir, name, NULL);
	GString *text = io_read_at(run_fd, path, FILE_BYTES_MAX, NULL);

	return text ? g_string_free(text, FALSE) : g_strdup("");
}

/* The columns of processes.tsv are pid, label, samples, command, unresolved and file. */
static void put_processes(GString *out, int run_fd, const char *dir, unsigned room)
{
	g_autofree char *table = read_file(run_fd, dir, "processes.tsv");
	char *rest = table;
	unsigned count = 0;
	double samples = 0;

	strsep(&rest, "\n");
	json_open(out, "processes", '[');
	while (rest) {
		g_auto(GStrv) cells = g_strsplit(strsep(&rest, "\n"), "\t", 7);

		if (g_strv_length(cells) < 6)
			continue;

		g_autofree char *graph = g_strconcat(cells[5], ".svg", NULL);
		samples += g_ascii_strtod(cells[2], NULL);
		if (++count > room || !has_file(run_fd, dir, graph))
			continue;
		json_open(out, NULL, '{');
		json_put_cut(out, "file", cells[5], 40);
		json_put_cut(out, "label", text_unescape(cells[1]), 40);
		json_put_number(out, "samples", g_ascii_strtod(cells[2], NULL));
		json_put_cut(out, "command", text_unescape(cells[3]), 100);
		json_close(out, '}');
	}
	json_close(out, ']');
	json_put_number(out, "processCount", count);
	json_put_number(out, "total", samples);
}

static void put_profiles(GString *out, const RunData *data, int run_fd)
{
	json_open(out, "profiles", '[');
	for (unsigned i = 0; i < data->variants->len; i++) {
		const VariantData *variant = data->variants->pdata[i];
		g_autoptr(GString) dir = g_string_new("profiles/");

		text_append_file_name(dir, variant->name);
		if (!has_file(run_fd, dir->str, "all.svg"))
			continue;
		json_open(out, NULL, '{');
		json_put_number(out, "variant", i);
		json_put_text(out, "path", dir->str);
		json_put_bool(out, "diff", has_file(run_fd, dir->str, "diff.svg"));
		put_processes(out, run_fd, dir->str, PROCESSES_MAX / data->variants->len);
		json_close(out, '}');
	}
	json_close(out, ']');
}

static void put_spikes(GString *out, const RunData *data, int run_fd)
{
	g_autoptr(GArray) numbers = list_iterations(run_fd);
	unsigned found = 0;

	json_open(out, "spikes", '{');
	json_open(out, "iterations", '[');
	for (unsigned i = 0; i < numbers->len; i++) {
		int number = g_array_index(numbers, int, i);
		g_autofree char *dir = g_strdup_printf("iterations/%d", number);

		if (!has_file(run_fd, dir, "spikes/index.html") || ++found > ITERATIONS_MAX)
			continue;

		g_autofree char *text = read_file(run_fd, dir, "info");
		g_autoptr(GArray) info = pairs_new();
		pairs_parse(info, text);
		json_open(out, NULL, '{');
		json_put_number(out, "number", number);
		report_put_variant(out, "variant",
				   run_data_variant(data, pairs_get_or(info, "variant", "")));
		json_close(out, '}');
	}
	json_close(out, ']');
	json_put_number(out, "count", found);
	json_close(out, '}');
}

void report_put_links(GString *out, const RunData *data, int dir_fd)
{
	put_profiles(out, data, dir_fd);
	put_spikes(out, data, dir_fd);
}
