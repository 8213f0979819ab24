/* The directory `runs`. */
#include <errno.h>

#include "fs/files/files.h"
#include "fs/files/removal.h"
#include "fs/fuse/listing.h"

static int lookup_run(Call *call, Node **child)
{
	Catalog *catalog = call->daemon->catalog;
	RunEntry *entry = catalog_find(catalog, call->data);

	if (entry && !catalog_is_stored(catalog, entry))
		catalog_remove(catalog, g_steal_pointer(&entry));
	if (!entry && store_name_is_valid(call->data) && store_has(catalog->store, call->data)) {
		catalog_refresh(catalog);
		entry = catalog_find(catalog, call->data);
	}
	return entry ? run_dir_lookup(call, entry, child) : ENOENT;
}

static int list_runs(Call *call, Listing *listing)
{
	Catalog *catalog = call->daemon->catalog;
	const RunEntry *entry;

	if (call->offset == 0)
		catalog_refresh(catalog);
	entry = catalog_after(catalog, listing_position(listing));
	while (entry && listing_add_next(listing, entry->name, S_IFDIR, (off_t)entry->serial))
		entry = catalog_after(catalog, entry->serial);
	return 0;
}

static int remove_run(Call *call, bool is_dir)
{
	RunEntry *entry = catalog_find(call->daemon->catalog, call->data);
	int result = entry ? removal_remove(call, entry, entry->name, is_dir) : ENOENT;

	if (result == 0)
		catalog_remove(call->daemon->catalog, entry);
	return result;
}

/* Sticky and writable by all, so that the kernel lets each user remove their own runs. */
int runs_lookup(Call *call, Node **child)
{
	static const NodeType type = {
		.lookup = lookup_run,
		.stat = stat_constant,
		.list = list_runs,
		.remove = remove_run,
	};

	*child = node_ensure(call->node, call->data, &type,
			     S_IFDIR | (call->daemon->shared ? S_ISVTX | 0777 : 0755));
	return 0;
}
