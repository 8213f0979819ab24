#include "fs/store/catalog.h"

#include <errno.h>
#include <string.h>

#include "fs/store/fields.h"
#include "util/cpu-list.h"

#define DETAILS_BYTES_MAX (256 << 10)
#define STATE_BYTES_MAX 64
#define FAULT_REMOVING "a part of the run has been removed; remove the rest with rm -r"

static void details_clear(RunDetails *details)
{
	g_clear_pointer(&details->cpus, g_free);
	g_clear_pointer(&details->series, g_free);
}

static void entry_clear(void *data)
{
	RunEntry *entry = data;

	details_clear(&entry->details);
	g_free(entry->name);
	g_free(entry->fault);
}

RunEntry *run_entry_ref(RunEntry *entry)
{
	return g_rc_box_acquire(entry);
}

void run_entry_unref(RunEntry *entry)
{
	if (entry)
		g_rc_box_release_full(entry, entry_clear);
}

GString *catalog_read(const Catalog *catalog, const RunEntry *entry, const char *path, size_t limit)
{
	g_autofree char *full = g_strconcat(entry->name, "/", path, NULL);

	return store_read_at(catalog->store->fd, full, entry->uid, limit);
}

bool catalog_stored_state(const Catalog *catalog, const RunEntry *entry, RunState *state)
{
	g_autoptr(GString) text = catalog_read(catalog, entry, "state", STATE_BYTES_MAX);

	return text && state_parse(text->str, state);
}

/* A store may hold other directories too, such as lost+found. */
static bool looks_like_run(const Catalog *catalog, const RunEntry *entry)
{
	static const char *const marks[] = { "format", "spec.ini", "state" };
	struct stat st;

	for (size_t i = 0; i < G_N_ELEMENTS(marks); i++) {
		g_autofree char *path = g_strconcat(entry->name, "/", marks[i], NULL);

		if (store_stat_at(catalog->store->fd, path, entry->uid, &st))
			return true;
	}
	return false;
}

/* An entry that is in no catalog yet, or NULL if @name is no run. */
static RunEntry *load_entry(const Catalog *catalog, const char *name, struct stat *st)
{
	if (!store_name_is_valid(name) || !store_stat_at(catalog->store->fd, name, ANY_OWNER, st) ||
	    !S_ISDIR(st->st_mode))
		return NULL;

	RunEntry *entry = g_rc_box_new0(RunEntry);
	entry->name = g_strdup(name);
	entry->uid = st->st_uid;
	entry->gid = st->st_gid;
	entry->inode = st->st_ino;
	entry->removing = st->st_mode & MODE_REMOVING;
	entry->state = STATE_FAILED;
	entry->fault = entry->removing ? g_strdup(FAULT_REMOVING) : NULL;
	if (entry->removing || catalog_stored_state(catalog, entry, &entry->state))
		return entry;
	entry->fault = g_strdup("the run is damaged: its state file is missing or holds no state; "
				"restore it, or remove it with rm -r");
	if (!looks_like_run(catalog, entry))
		g_clear_pointer(&entry, run_entry_unref);
	return entry;
}

static void insert(Catalog *catalog, RunEntry *entry)
{
	RunEntry *old = catalog_find(catalog, entry->name);

	if (old)
		catalog_remove(catalog, old);
	entry->serial = ++catalog->serial;
	g_hash_table_insert(catalog->by_name, entry->name, entry);
	g_tree_insert(catalog->in_order, &entry->serial, entry);
	catalog->generation++;
}

RunEntry *catalog_add(Catalog *catalog, const char *name)
{
	struct stat st;
	RunEntry *entry = load_entry(catalog, name, &st);

	if (entry)
		insert(catalog, entry);
	return entry;
}

void catalog_remove(Catalog *catalog, RunEntry *entry)
{
	entry->gone = true;
	/* Another run may have taken its name. */
	catalog->scanned = (struct timespec){ 0 };
	g_hash_table_remove(catalog->by_name, entry->name);
	g_tree_remove(catalog->in_order, &entry->serial);
	run_entry_unref(entry);
	catalog->generation++;
}

typedef struct {
	RunEntry *entry;
	struct timespec ended;
} FoundRun;

typedef struct {
	Catalog *catalog;
	/* Of FoundRun. */
	GArray *found;
	/* Of RunEntry: those that were known, and are still there. */
	GHashTable *present;
	/* Whether something could yet become a whole run, or a live run's directory is missing. */
	bool needs_rescan;
} StoreScan;

bool catalog_is_stored(const Catalog *catalog, const RunEntry *entry)
{
	struct stat st;

	return entry->job || (store_stat_at(catalog->store->fd, entry->name, entry->uid, &st) &&
			      st.st_ino == entry->inode);
}

static bool scan_name(void *data, G_GNUC_UNUSED int dir_fd, const struct dirent64 *item)
{
	const char *name = item->d_name;
	StoreScan *scan = data;
	RunEntry *known = catalog_find(scan->catalog, name);
	struct stat st;

	if (known && (known->inode == item->d_ino || catalog_is_stored(scan->catalog, known))) {
		g_hash_table_add(scan->present, known);
		return true;
	}

	RunEntry *entry = load_entry(scan->catalog, name, &st);
	if (entry)
		g_array_append_vals(scan->found, &(FoundRun){ entry, st.st_mtim }, 1);
	else if (store_name_is_valid(name))
		scan->needs_rescan = true;
	return true;
}

static int by_end(const void *a, const void *b)
{
	const FoundRun *x = a, *y = b;

	if (x->ended.tv_sec != y->ended.tv_sec)
		return x->ended.tv_sec < y->ended.tv_sec ? -1 : 1;
	if (x->ended.tv_nsec != y->ended.tv_nsec)
		return x->ended.tv_nsec < y->ended.tv_nsec ? -1 : 1;
	return strverscmp(x->entry->name, y->entry->name);
}

static void drop_absent(StoreScan *scan)
{
	for (RunEntry *entry = catalog_after(scan->catalog, 0), *next; entry; entry = next) {
		next = catalog_after(scan->catalog, entry->serial);
		if (g_hash_table_contains(scan->present, entry))
			continue;
		if (entry->job)
			scan->needs_rescan = true;
		else
			catalog_remove(scan->catalog, entry);
	}
}

/* With @only_whole, a run that has not ended may still be being unpacked, and is left for later. */
static void scan_store(Catalog *catalog, bool only_whole)
{
	g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(FoundRun));
	g_autoptr(GHashTable) present = g_hash_table_new(NULL, NULL);
	StoreScan scan = { catalog, found, present, false };
	struct stat st;

	if (fstat(catalog->store->fd, &st) < 0 || (st.st_mtim.tv_sec == catalog->scanned.tv_sec &&
						   st.st_mtim.tv_nsec == catalog->scanned.tv_nsec))
		return;
	/* A directory that has been removed cannot be listed, but is known to be empty. */
	if (st.st_nlink == 0 ||
	    store_list_at(catalog->store->fd, ".", ANY_OWNER, 0, scan_name, &scan))
		drop_absent(&scan);
	else
		scan.needs_rescan = true;
	g_array_sort(found, by_end);
	for (unsigned i = 0; i < found->len; i++) {
		RunEntry *entry = g_array_index(found, FoundRun, i).entry;

		if (only_whole && (entry->fault || !state_is_final(entry->state))) {
			scan.needs_rescan = true;
			run_entry_unref(entry);
		} else {
			insert(catalog, entry);
		}
	}
	/* File times are coarse: another change within the same tick would leave the mtime alone.
	 */
	if (!scan.needs_rescan && g_get_real_time() / G_USEC_PER_SEC > st.st_mtim.tv_sec + 1)
		catalog->scanned = st.st_mtim;
}

static int compare_serials(const void *a, const void *b)
{
	const uint64_t *x = a, *y = b;

	return (*x > *y) - (*x < *y);
}

Catalog *catalog_new(Store *store)
{
	Catalog *catalog = g_new0(Catalog, 1);

	catalog->store = store;
	catalog->by_name = g_hash_table_new(g_str_hash, g_str_equal);
	catalog->in_order = g_tree_new(compare_serials);
	scan_store(catalog, false);
	return catalog;
}

void catalog_refresh(Catalog *catalog)
{
	scan_store(catalog, true);
}

RunEntry *catalog_find(const Catalog *catalog, const char *name)
{
	return g_hash_table_lookup(catalog->by_name, name);
}

RunEntry *catalog_after(const Catalog *catalog, uint64_t serial)
{
	GTreeNode *node = g_tree_upper_bound(catalog->in_order, &serial);

	return node ? g_tree_node_value(node) : NULL;
}

/* The middle of `info` can hold megabytes of command lines. The details come before and after. */
static Pairs *read_fields(const Catalog *catalog, const RunEntry *entry, const char *name)
{
	g_autofree char *path = g_strconcat(entry->name, "/", name, NULL);
	g_autoptr(GString) text =
		store_read_ends_at(catalog->store->fd, path, entry->uid, DETAILS_BYTES_MAX);

	return fields_parse(text ? text->str : NULL);
}

static char *checked_cpus(const Pairs *info)
{
	const char *text = pairs_get(info, "cpus");
	CpuList cpus;

	return text && *text && cpu_list_parse(&cpus, text, NULL) ? cpu_list_format(&cpus) : NULL;
}

static char *checked_series(const Pairs *info)
{
	const char *text = pairs_get(info, "series");

	return text && store_name_is_valid(text) ? g_strdup(text) : NULL;
}

const RunDetails *catalog_details(const Catalog *catalog, RunEntry *entry)
{
	if (entry->detailed)
		return &entry->details;

	g_autoptr(GArray) info = read_fields(catalog, entry, "info");
	g_autoptr(GArray) progress = read_fields(catalog, entry, "progress");

	details_clear(&entry->details);
	entry->details = (RunDetails){
		.cpus = checked_cpus(info),
		.series = checked_series(info),
		.done = field_count(progress, "done"),
		.planned = field_count(progress, "planned"),
		.submitted_unix_us = field_time(info, "submitted"),
		.ended_unix_us = field_time(info, "ended"),
	};
	entry->detailed = true;
	return &entry->details;
}

/* `info` can be forged, so a run counts only if its name is also SERIES-NUMBER. */
const char *catalog_series(Catalog *catalog, RunEntry *entry)
{
	const char *dash = strrchr(entry->name, '-');

	if (entry->state != STATE_DONE || entry->removing || !dash)
		return NULL;

	const char *series = catalog_details(catalog, entry)->series;
	return series && entry->name + strlen(series) == dash &&
			       g_str_has_prefix(entry->name, series)
		       ? series
		       : NULL;
}

void catalog_set_state(Catalog *catalog, RunEntry *entry, RunState state, const char *fault)
{
	entry->state = state;
	entry->detailed = false;
	g_free(entry->fault);
	entry->fault = g_strdup(fault);
	catalog->generation++;
}

void catalog_set_removing(Catalog *catalog, RunEntry *entry)
{
	entry->removing = true;
	catalog_set_state(catalog, entry, STATE_FAILED, FAULT_REMOVING);
}
