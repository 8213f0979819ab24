/* The mount's top directory. */
#include <errno.h>
#include <unistd.h>

#include "collectors/host.h"
#include "fs/files/files.h"
#include "fs/fuse/listing.h"
#include "fs/fuse/version.h"

static int render_error(Call *call, GString *out)
{
	const User *user = daemon_user(call->daemon, call->node->uid);

	if (user->refusal)
		g_string_printf(out, "%s\n", user->refusal);
	return 0;
}

static int render_help(G_GNUC_UNUSED Call *call, GString *out)
{
	static const char help[] = {
#include "help.txt.inc"
	};

	g_string_append(out, help);
	return 0;
}

static int render_host(G_GNUC_UNUSED Call *call, GString *out)
{
	host_render(out);
	return 0;
}

static bool has_last(Call *call)
{
	User *user = daemon_user(call->daemon, call->uid);

	return user->refusal || user_last_run(call->daemon, user);
}

static bool never(G_GNUC_UNUSED Call *call)
{
	return false;
}

/* Each has a `lookup` or is `rendered`. */
static const struct {
	const char *name;
	mode_t type;
	int (*lookup)(Call *call, Node **child);
	Rendered rendered;
	/* NULL if it always is. */
	bool (*listed)(Call *call);
} files[] = {
	{ "ctl", S_IFREG, .lookup = ctl_lookup },
	{ "error", S_IFREG, .rendered = { .render = render_error, .private = true } },
	{ "help", S_IFREG, .rendered = { .render = render_help } },
	{ "last", S_IFLNK, .lookup = last_lookup, .listed = has_last },
	{ "latest", S_IFDIR, .lookup = latest_lookup },
	{ "series", S_IFDIR, .lookup = series_lookup },
	{ "index", S_IFREG, .rendered = { .render = index_render } },
	{ "events", S_IFREG, .rendered = { .render = events_render, .private = true } },
	{ "host", S_IFREG, .rendered = { .render = render_host } },
	{ "cpu", S_IFDIR, .lookup = machine_lookup },
	{ "counters", S_IFREG, .lookup = machine_lookup },
	{ "metrics.prom", S_IFREG, .rendered = { .render = metrics_render } },
	{ "runs", S_IFDIR, .lookup = runs_lookup },
	{ REFUSAL_NAME, S_IFDIR, .lookup = refusal_lookup, .listed = never },
};

static int lookup_top(Call *call, Node **child)
{
	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		if (!g_str_equal(call->data, files[i].name))
			continue;
		return files[i].lookup ? files[i].lookup(call, child)
				       : version_lookup_rendered(call, &files[i].rendered, child);
	}
	return ENOENT;
}

static int list_top(Call *call, Listing *listing)
{
	for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
		if (!files[i].listed || files[i].listed(call))
			listing_add(listing, files[i].name, files[i].type);
	return 0;
}

int stat_constant(G_GNUC_UNUSED Call *call, G_GNUC_UNUSED Node *node, Attributes *attributes)
{
	attributes->seconds = attributes->name_seconds = CACHE_SECONDS;
	return 0;
}

/* Under sudo the kernel lets everyone into the mount, and this directory's mode keeps them out. */
Node *top_new(const DaemonState *daemon)
{
	static const NodeType type = { .lookup = lookup_top,
				       .stat = stat_constant,
				       .list = list_top };

	if (daemon->shared)
		return node_new_root(&type, S_IFDIR | 0755, geteuid());
	return node_new_root(&type, S_IFDIR | 0700, daemon->served_uid);
}
