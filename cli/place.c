#include "cli/place.h"

#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "cli/lookup.h"
#include "fs/store/store.h"
#include "util/error.h"
#include "util/io.h"
#include "util/units.h"

static char *name_with_number(const char *template, uint64_t number)
{
	GString *name = g_string_new(template);

	g_string_replace(name, "{n}", units_exact((double)number).text, 0);
	return g_string_free(name, FALSE);
}

/* One above the highest that an entry of the working directory has under @template. */
static uint64_t next_number(const char *template)
{
	g_autoptr(GDir) dir = g_dir_open(".", 0, NULL);
	size_t before = strstr(template, "{n}") - template;
	uint64_t highest = 0;

	for (const char *entry; dir && (entry = g_dir_read_name(dir));) {
		if (strncmp(entry, template, before) != 0)
			continue;

		uint64_t number = g_ascii_strtoull(entry + before, NULL, 10);
		g_autofree char *name = name_with_number(template, number);
		if (strcmp(name, entry) == 0 && number < 1000000000)
			highest = MAX(highest, number);
	}
	return highest + 1;
}

/* Creating the directory reserves a number. Any other fault shows when it is opened. */
static char *name_in_working_dir(const char *template)
{
	if (!strstr(template, "{n}"))
		return g_strdup(template);
	for (uint64_t number = next_number(template);; number++) {
		g_autofree char *name = name_with_number(template, number);

		if (mkdir(name, 0755) == 0 || errno != EEXIST)
			return g_steal_pointer(&name);
	}
}

static bool make_in_store(Place *place, const char *given, const char *template, GError **error)
{
	g_autofree char *path = lookup_store(given);
	g_autoptr(Store) store = store_join(path, error);
	bool numbered = strstr(template, "{n}");

	if (!store)
		return false;
	for (;;) {
		uint64_t number = numbered ? store_take_number(store, error) : 1;
		g_autofree char *name = name_with_number(template, number);

		if (number == 0)
			return false;
		if (mkdirat(store->fd, name, 0700) == 0) {
			place->path = g_build_filename(path, name, NULL);
			place->name = g_steal_pointer(&name);
			return true;
		}
		if (errno != EEXIST)
			return fail_errno(error, "cannot create the run in the store %s", path);
		if (!numbered)
			return fail(error, EEXIST,
				    "the name \"%s\" is taken in the store %s; choose another, or "
				    "number it as \"%s-{n}\"",
				    name, path, name);
	}
}

static bool open_empty(Place *place, GError **error)
{
	place->dir_fd = io_make_dir_at(AT_FDCWD, place->path, error);
	if (place->dir_fd < 0)
		return false;

	/* Of two runs that find it empty, the lock lets one in. Some file systems have none. */
	bool taken = flock(place->dir_fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK;
	g_autoptr(GDir) dir = g_dir_open(place->path, 0, NULL);
	if (taken || (dir && g_dir_read_name(dir)))
		return fail(error, EEXIST,
			    "%s is not empty; remove it, or choose another directory with -o",
			    place->path);
	store_mark_unsupervised(place->dir_fd);
	place->real_path = realpath(place->path, NULL);
	return place->real_path || fail_errno(error, "cannot find %s", place->path);
}

bool place_make(Place *place, const Destination *destination, const char *template, GError **error)
{
	*place = (Place){ .dir_fd = -1 };
	if (destination->output) {
		g_autofree char *whole = g_canonicalize_filename(destination->output, NULL);

		place->name = template ? name_with_number(template, 1) : g_path_get_basename(whole);
		place->path = g_strdup(destination->output);
	} else if (destination->in_working_dir) {
		place->name = name_in_working_dir(template ? template : "{n}");
		place->path = g_strdup(place->name);
	} else if (!make_in_store(place, destination->store, template ? template : "{n}", error)) {
		return false;
	}
	return open_empty(place, error);
}

void place_clear(Place *place)
{
	close_if_open(&place->dir_fd);
	g_free(place->name);
	g_free(place->path);
	free(place->real_path);
}
