/* The ways to a run without its name: `last`, the stub that it names after a refusal, `latest`. */
#include <errno.h>
#include <string.h>

#include "fs/files/files.h"
#include "fs/fuse/listing.h"
#include "fs/fuse/version.h"

/* The kernel never caches a link's target, so one node serves every user and every moment. */
static int stat_link(Call *call, Node *node, Attributes *attributes)
{
	g_autofree char *target = NULL;
	Call on_link = *call;

	on_link.node = node;

	int result = node->type->readlink(&on_link, &target);
	attributes->st.st_size = target ? (off_t)strlen(target) : 0;
	return result;
}

static int read_last(Call *call, char **target)
{
	User *user = daemon_user(call->daemon, call->uid);
	const RunEntry *entry = user_last_run(call->daemon, user);

	if (entry)
		*target = g_strconcat("runs/", entry->name, NULL);
	else if (user->refusal)
		*target = g_strdup(REFUSAL_NAME);
	return *target ? 0 : ENOENT;
}

int last_lookup(Call *call, Node **child)
{
	static const NodeType type = { .stat = stat_link, .readlink = read_last };

	*child = node_ensure(call->node, call->data, &type, S_IFLNK | 0777);
	return 0;
}

static int lookup_in_stub(Call *call, Node **child)
{
	const char *name = call->data, *why = call->node->data;
	g_autofree char *text = NULL;

	if (g_str_equal(name, "state") || g_str_equal(name, "wait"))
		text = g_strdup("refused\n");
	else if (g_str_equal(name, "error"))
		text = g_strconcat(why, "\n", NULL);
	else if (g_str_equal(name, "summary") || g_str_equal(name, "brief"))
		text = g_strconcat("The spec was refused: ", why, "\n", NULL);
	return text ? version_lookup(call, text, strlen(text), child) : ENOENT;
}

static int list_stub(G_GNUC_UNUSED Call *call, Listing *listing)
{
	listing_add(listing, "state", S_IFREG);
	listing_add(listing, "error", S_IFREG);
	listing_add(listing, "summary", S_IFREG);
	return 0;
}

static void clear_stub(Node *node)
{
	g_free(node->data);
}

int refusal_lookup(Call *call, Node **child)
{
	static const NodeType type = { .lookup = lookup_in_stub,
				       .list = list_stub,
				       .clear = clear_stub };
	const User *user = daemon_user(call->daemon, call->uid);
	const char *why = user->refusal ? user->refusal : user->earlier_refusal;

	if (!why)
		return ENOENT;
	*child = node_child(call->node, call->data, &type);
	if (!*child || (*child)->uid != call->uid || !g_str_equal((*child)->data, why)) {
		*child = node_new(call->node, call->data, &type, S_IFDIR | 0700);
		(*child)->uid = call->uid;
		(*child)->data = g_strdup(why);
	}
	return 0;
}

static int read_latest(Call *call, char **target)
{
	Catalog *catalog = call->daemon->catalog;
	const RunEntry *newest = NULL;

	catalog_foreach(entry, catalog) {
		if (g_str_has_prefix(entry->name, call->node->name) &&
		    g_strcmp0(catalog_series(catalog, entry), call->node->name) == 0 &&
		    (!newest ||
		     entry->details.submitted_unix_us >= newest->details.submitted_unix_us))
			newest = entry;
	}
	if (!newest)
		return ENOENT;
	*target = g_strconcat("../runs/", newest->name, NULL);
	return 0;
}

static int lookup_series(Call *call, Node **child)
{
	static const NodeType type = { .stat = stat_link, .readlink = read_latest };

	catalog_refresh(call->daemon->catalog);
	*child = node_ensure(call->node, call->data, &type, S_IFLNK | 0777);
	return 0;
}

int list_series(Call *call, Listing *listing, mode_t type)
{
	Catalog *catalog = call->daemon->catalog;

	catalog_refresh(catalog);
	catalog_foreach(entry, catalog) {
		const char *series = catalog_series(catalog, entry);

		if (series)
			listing_add(listing, series, type);
	}
	return 0;
}

static int list_links(Call *call, Listing *listing)
{
	return list_series(call, listing, S_IFLNK);
}

int latest_lookup(Call *call, Node **child)
{
	static const NodeType type = { .lookup = lookup_series,
				       .stat = stat_constant,
				       .list = list_links };

	*child = node_ensure(call->node, call->data, &type, S_IFDIR | 0755);
	return 0;
}
