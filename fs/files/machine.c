/* The mount's own `counters` and cpu/N/EVENT: whatever has run on the machine since the mount. */
#include <errno.h>

#include "collectors/counters/monitor.h"
#include "fs/files/files.h"
#include "fs/fuse/listing.h"
#include "fs/fuse/version.h"
#include "fs/jobs/live.h"
#include "fs/log.h"
#include "results/render/views.h"
#include "util/topology.h"

static struct {
	Monitor *monitor;
	/* Of Count, and the files that show them. Reading interrupts every CPU, so it is shared. */
	GArray *counts;
	FileMap *files;
	uint64_t read_ns;
} machine;

void machine_start(const Config *config)
{
	g_autoptr(Warnings) warnings = warnings_new();
	g_autoptr(GString) text = g_string_new(NULL);
	bool listed = cpu_list_next(&config->monitor_cpus, 0) >= 0;

	machine.monitor =
		monitor_new((const char *const *)config->monitor_events,
			    listed ? &config->monitor_cpus : &topology_of_host()->online, warnings);
	machine.counts = g_array_new(FALSE, FALSE, sizeof(Count));
	warnings_render(warnings, text);

	g_auto(GStrv) lines = g_strsplit(g_strchomp(text->str), "\n", -1);
	for (char **line = lines; *line; line++)
		log_line("[monitor] %s", *line);
}

const GArray *machine_counts(const Call *call)
{
	if (machine.read_ns + LIVE_FRESH_NS / 2 < call->arrived_ns) {
		monitor_read(machine.monitor, g_array_set_size(machine.counts, 0));
		machine.read_ns = clock_now_ns();
		g_clear_pointer(&machine.files, g_tree_unref);
	}
	return machine.counts;
}

static FileMap *machine_files(const Call *call)
{
	const GArray *counts = machine_counts(call);

	if (!machine.files) {
		g_autoptr(FileSet) files = file_set_new();

		views_render_counts(counts, files);
		machine.files = file_map_from_files(files);
	}
	return machine.files;
}

static char *path_of(const Node *dir, const char *name)
{
	return node_path(node_of_id(FUSE_ROOT_ID), dir, name);
}

static int list_dir(Call *call, Listing *listing)
{
	g_autofree char *path = path_of(call->node, NULL);

	file_map_list(machine_files(call), path, listing_add_mapped, listing);
	return 0;
}

int machine_lookup(Call *call, Node **child)
{
	static const NodeType dir_type = { .lookup = machine_lookup,
					   .stat = stat_constant,
					   .list = list_dir };

	*child = version_held(call);
	if (*child)
		return 0;

	FileMap *files = machine_files(call);
	g_autofree char *path = path_of(call->node, call->data);
	GBytes *text = file_map_file(files, path);
	if (text)
		return version_lookup_held(call, text, child);
	if (!g_str_equal(path, "cpu") && !file_map_has_dir(files, path))
		return ENOENT;
	*child = node_ensure(call->node, call->data, &dir_type, S_IFDIR | 0755);
	return 0;
}
