#include "fs/config.h"

#include <grp.h>
#include <ini.h>
#include <string.h>
#include <unistd.h>

#include "collectors/perf/events.h"
#include "util/error.h"
#include "util/io.h"
#include "util/reader.h"
#include "util/text.h"
#include "util/topology.h"
#include "util/units.h"

#define INSTALLED_PATH PERFMNT_SYSCONFDIR "/perfmnt.conf"
#define CONFIG_BYTES_MAX (64 << 10)

static bool parse_group(const char *value, gid_t *gid, GError **error)
{
	const struct group *group = *value ? getgrnam(value) : NULL;
	uint64_t number = NO_GROUP;

	if (*value && !group && !units_parse_count(value, 0, NO_GROUP - 1, &number, NULL))
		return fail(error, EINVAL,
			    "there is no group \"%s\"; create it, or give a group's number", value);
	*gid = group ? group->gr_gid : number;
	return true;
}

static bool set_writers(Config *config, const char *value, GError **error)
{
	return parse_group(value, &config->writers, error);
}

static bool set_readers(Config *config, const char *value, GError **error)
{
	return parse_group(value, &config->readers, error);
}

static bool set_confined(Config *config, const char *value, GError **error)
{
	return units_parse_bool(value, &config->confined, error);
}

static bool set_bpf(Config *config, const char *value, GError **error)
{
	return units_parse_bool(value, &config->bpf, error);
}

static bool set_isolate(Config *config, const char *value, GError **error)
{
	return units_parse_bool(value, &config->isolate, error);
}

/* A line is short, so the key may be repeated. */
static bool set_events(Config *config, const char *value, GError **error)
{
	g_auto(GStrv) earlier = g_steal_pointer(&config->monitor_events);
	g_autofree char *start = earlier && *earlier ? g_strjoinv(",", earlier) : NULL;
	g_autofree char *list = start ? g_strjoin(",", start, value, NULL) : g_strdup(value);

	config->monitor_events = g_ascii_strcasecmp(list, "none") == 0
					 ? g_new0(char *, 1)
					 : events_parse_list(list, error);
	return config->monitor_events != NULL;
}

static bool set_cpus(Config *config, const char *value, GError **error)
{
	const CpuList *online = &topology_of_host()->online;

	if (g_ascii_strcasecmp(value, "all") == 0)
		return true;
	if (!cpu_list_parse(&config->monitor_cpus, value, error))
		return false;
	cpu_list_foreach(cpu, &config->monitor_cpus) {
		if (!cpu_list_has(online, cpu)) {
			g_autofree char *list = cpu_list_format(online);

			return fail(error, EINVAL, "cpu %d is not online; choose from %s", cpu,
				    list);
		}
	}
	return true;
}

static const struct {
	const char *name;
	bool (*set)(Config *config, const char *value, GError **error);
} keys[] = {
	{ "[access] writers", set_writers },   { "[access] readers", set_readers },
	{ "[access] confined", set_confined }, { "[access] bpf", set_bpf },
	{ "[access] isolate", set_isolate },   { "[monitor] events", set_events },
	{ "[monitor] cpus", set_cpus },
};

typedef struct {
	Config *config;
	Reader *reader;
	/* The next line that is not blank, and how many lines inih has been given. */
	Line next;
	int line;
	bool seen[G_N_ELEMENTS(keys)];
	GError *error;
} ConfigParser;

static bool set_key(ConfigParser *parser, const char *name, const char *value, GError **error)
{
	const char *names[G_N_ELEMENTS(keys) + 1] = { NULL };

	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
		names[i] = keys[i].name;
		if (g_ascii_strcasecmp(name, keys[i].name) != 0)
			continue;
		if (parser->seen[i] && keys[i].set != set_events)
			return fail(error, EINVAL, "\"%s\" is given twice; keep one", name);
		parser->seen[i] = true;
		return keys[i].set(parser->config, value, error);
	}

	const char *nearest = text_nearest(name, names);
	g_autofree char *all = g_strjoinv(", ", (char **)names);
	if (nearest)
		return fail(error, EINVAL, "unknown key \"%s\"; did you mean \"%s\"?", name,
			    nearest);
	return fail(error, EINVAL, "unknown key \"%s\"; choose from %s", name, all);
}

static int on_key(void *data, const char *section, const char *key, const char *value)
{
	ConfigParser *parser = data;
	g_autofree char *name = g_strdup_printf("[%s] %s", section, key);

	return set_key(parser, name, value ? value : "", &parser->error);
}

/*
 * Left to itself, inih cuts a long line in two, drops what follows a NUL, takes an indented key
 * for more of the last value, and goes on after an error.
 */
static char *next_line(char *buffer, int size, void *data)
{
	ConfigParser *parser = data;
	Line *next = &parser->next;

	if (parser->error ||
	    (next->number == (uint64_t)parser->line && !reader_next_line(parser->reader, next)))
		return NULL;
	/* inih counts the lines itself, so it gets the blank ones too. */
	*buffer = '\0';
	if ((uint64_t)++parser->line < next->number)
		return buffer;
	if (strlen(next->text) != next->length)
		fail(&parser->error, EINVAL, "it holds a NUL byte; save the file as UTF-8");
	else if (!strchr("#;", *next->text) &&
		 g_strlcpy(buffer, next->text, size) >= (size_t)size - 2)
		fail(&parser->error, EFBIG,
		     "it is longer than %d bytes; to list more events, repeat the key", size - 3);
	return parser->error ? NULL : buffer;
}

bool config_parse(Config *config, const char *text, size_t size, GError **error)
{
	g_autoptr(Reader) reader = reader_new_for_data(text, size);
	ConfigParser parser = { .config = config, .reader = reader };

	*config = (Config){ .writers = NO_GROUP, .readers = NO_GROUP, .bpf = true };
	reader_set_line_max(reader, size);

	int bad_line = ini_parse_stream(next_line, &parser, on_key, &parser);
	g_autoptr(GError) fault = parser.error;
	if (fault && (bad_line == 0 || bad_line == parser.line))
		return fail(error, fault->code, "line %d: %s", parser.line, fault->message);
	return bad_line == 0 ||
	       fail(error, EINVAL, "line %d: expected \"key = value\" or \"[section]\"", bad_line);
}

bool config_load(Config *config, const char *path, GError **error)
{
	if (!path && access(INSTALLED_PATH, F_OK) < 0)
		return config_parse(config, "", 0, error);
	if (!path)
		path = INSTALLED_PATH;

	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		return fail_errno(error, "cannot read %s", path);

	g_autoptr(GString) text = io_read_fd(fd, path, CONFIG_BYTES_MAX, error);
	if (!text)
		return false;
	if (config_parse(config, text->str, text->len, error))
		return true;
	g_prefix_error(error, "%s: ", path);
	return false;
}

void config_clear(Config *config)
{
	g_clear_pointer(&config->monitor_events, g_strfreev);
}
