#include "runner/modes/collisions.h"

#include <sys/inotify.h>
#include <unistd.h>

#include "util/io.h"

/* The nearest directories come first. Watches are limited for each user. */
#define WATCHES_MAX 512
#define ENTRIES_MAX 20000

struct collisions {
	int fd;
	/* Directories by their watch descriptors. */
	GHashTable *dirs;
	/* The Variant that wrote it, by baseline and path. */
	GHashTable *writers;
};

/* False if it cannot be watched, or is already. */
static bool watch(Collisions *collisions, const char *dir)
{
	int id = g_hash_table_size(collisions->dirs) < WATCHES_MAX
			 ? inotify_add_watch(collisions->fd, dir,
					     IN_CLOSE_WRITE | IN_MOVED_TO | IN_ONLYDIR)
			 : -1;

	return id >= 0 && g_hash_table_insert(collisions->dirs, GINT_TO_POINTER(id), g_strdup(dir));
}

static void watch_tree(Collisions *collisions, const char *top)
{
	g_autoptr(GPtrArray) queue = g_ptr_array_new_with_free_func(g_free);
	unsigned entries = 0;

	g_ptr_array_add(queue, g_strdup(top));
	for (unsigned i = 0; i < queue->len; i++) {
		g_autoptr(GDir) dir = watch(collisions, queue->pdata[i])
					      ? g_dir_open(queue->pdata[i], 0, NULL)
					      : NULL;

		for (const char *name;
		     dir && entries++ < ENTRIES_MAX && (name = g_dir_read_name(dir));)
			if (*name != '.')
				g_ptr_array_add(queue,
						g_build_filename(queue->pdata[i], name, NULL));
	}
}

static void watch_named_dirs(Collisions *collisions, const Settings *settings)
{
	g_auto(GStrv) words = g_strsplit_set(settings->command, " \t\n'\"=<>|;&", -1);

	for (char **word = words; *word; word++) {
		g_autofree char *path = g_canonicalize_filename(*word, settings->dir);
		g_autofree char *dir = g_path_get_dirname(path);

		if (strchr(*word, '/') && !g_str_has_prefix(path, "/dev/"))
			watch(collisions, dir);
	}
}

Collisions *collisions_new(const Plan *plan)
{
	const GPtrArray *variants = plan_variants(plan);
	Collisions *collisions = g_new(Collisions, 1);

	*collisions = (Collisions){
		inotify_init1(IN_NONBLOCK | IN_CLOEXEC),
		g_hash_table_new_full(NULL, NULL, NULL, g_free),
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	};
	for (unsigned i = 0; i < variants->len; i++)
		watch_tree(collisions, ((const Variant *)variants->pdata[i])->settings->dir);
	for (unsigned i = 0; i < variants->len; i++)
		watch_named_dirs(collisions, ((const Variant *)variants->pdata[i])->settings);
	return collisions;
}

void collisions_free(Collisions *collisions)
{
	if (!collisions)
		return;
	close_if_open(&collisions->fd);
	g_hash_table_unref(collisions->dirs);
	g_hash_table_unref(collisions->writers);
	g_free(collisions);
}

static void note_path(Collisions *collisions, const Trial *trial, const char *path)
{
	char *key = g_strdup_printf("%u %s", trial->variant->baseline, path);
	const Variant *other = g_hash_table_lookup(collisions->writers, key);

	g_hash_table_insert(collisions->writers, key, (void *)trial->variant);
	if (other && other != trial->variant &&
	    !g_str_has_prefix(path, trial->context->place->path))
		warnings_add(trial->it->warnings, "duet-collision", 0,
			     "%s and %s both write %.300s, and in a duet they do so at the same "
			     "time; give each a file of its own, as in {files}/out, or set order = "
			     "interleaved",
			     other->name, trial->variant->name, path);
}

void collisions_note(Collisions *collisions, const Trial *trial)
{
	char events[1 << 14] __attribute__((aligned(__alignof__(struct inotify_event))));
	const struct inotify_event *event;

	for (ssize_t size; (size = read(collisions->fd, events, sizeof(events))) > 0;) {
		for (char *next = events; trial && next < events + size;
		     next += sizeof(*event) + event->len) {
			event = (const void *)next;

			const char *dir =
				g_hash_table_lookup(collisions->dirs, GINT_TO_POINTER(event->wd));
			g_autofree char *path =
				dir && event->len ? g_build_filename(dir, event->name, NULL) : NULL;

			if (path)
				note_path(collisions, trial, path);
		}
	}
}

void collisions_skip(Collisions *collisions)
{
	collisions_note(collisions, NULL);
}
