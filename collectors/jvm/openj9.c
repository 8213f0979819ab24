/* On SIGQUIT, OpenJ9 writes javacore.DATE.TIME.PID.SEQUENCE.txt into the first place it can. */
#include <dirent.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collectors/jvm/attach-signal.h"
#include "util/error.h"
#include "util/io.h"
#include "util/proc-view.h"

#define PLACES 4

typedef struct {
	const Jvm *jvm;
	/* Each may be NULL. */
	DIR *places[PLACES];
	char *pattern;
	/* The names that were there before the signal. */
	GHashTable *old;
} JavacoreSearch;

static DIR *open_place(const Jvm *jvm, const char *path)
{
	const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;

	if (!path)
		return NULL;

	g_autofree char *relative = g_strconcat("cwd/", path, NULL);
	int fd = *path == '/' ? proc_view_open(jvm->root_fd, path, flags)
			      : openat(jvm->proc_fd, relative, flags);
	return fd < 0 ? NULL : fdopendir(fd);
}

static const char *next_javacore(const JavacoreSearch *search, DIR *place)
{
	for (const struct dirent *entry; place && (entry = readdir(place));)
		if (g_pattern_match_simple(search->pattern, entry->d_name))
			return entry->d_name;
	if (place)
		rewinddir(place);
	return NULL;
}

static void search_init(JavacoreSearch *search, const Jvm *jvm)
{
	g_auto(GStrv) env = proc_view_environment(jvm->pid);
	const char *paths[PLACES] = { g_environ_getenv(env, "IBM_JAVACOREDIR"), ".",
				      g_environ_getenv(env, "TMPDIR"), "/tmp" };

	search->jvm = jvm;
	search->pattern = g_strdup_printf("javacore.*.*.%d.*.txt", jvm->own_pid);
	search->old = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (size_t i = 0; i < PLACES; i++) {
		search->places[i] = open_place(jvm, paths[i]);
		for (const char *name; (name = next_javacore(search, search->places[i]));)
			g_hash_table_add(search->old, g_strdup(name));
	}
}

static void search_clear(JavacoreSearch *search)
{
	for (size_t i = 0; i < PLACES; i++)
		g_clear_pointer(&search->places[i], closedir);
	g_free(search->pattern);
	g_hash_table_unref(search->old);
}

static GString *take_if_complete(const Jvm *jvm, int dir_fd, const char *name)
{
	auto_close int fd = openat(dir_fd, name, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0 || status.st_uid != jvm->uid)
		return NULL;

	g_autoptr(GString) text = io_read_fd(fd, name, JVM_REPLY_MAX, NULL);
	if (!text || !strstr(text->str + text->len - MIN(text->len, 200), "END OF DUMP"))
		return NULL;
	unlinkat(dir_fd, name, 0);
	return g_steal_pointer(&text);
}

static GString *take_new_javacore(const JavacoreSearch *search)
{
	for (size_t i = 0; i < PLACES; i++) {
		for (const char *name; (name = next_javacore(search, search->places[i]));) {
			if (g_hash_table_contains(search->old, name))
				continue;

			GString *text =
				take_if_complete(search->jvm, dirfd(search->places[i]), name);
			if (text)
				return text;
		}
	}
	return NULL;
}

GString *openj9_javacore(const Jvm *jvm, GError **error)
{
	uint64_t deadline_ns = clock_now_ns() + JVM_TIMEOUT_NS;
	GString *text = NULL;
	JavacoreSearch search;

	search_init(&search, jvm);
	if (jvm_check_signal(jvm, "Signal Reporter", error) && jvm_send_signal(jvm, error))
		while (!text &&
		       jvm_pause(jvm, deadline_ns,
				 "javacore in IBM_JAVACOREDIR, its directory or /tmp", error))
			text = take_new_javacore(&search);
	search_clear(&search);
	return text;
}
