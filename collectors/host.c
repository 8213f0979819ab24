#include "collectors/host.h"

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "collectors/perf/event-pmu.h"
#include "util/io.h"
#include "util/proc.h"
#include "util/text.h"
#include "util/topology.h"

#define CPU_DIR "%s/sys/devices/system/cpu"

/* The value of the first line of /proc/cpuinfo's @text that has @key. Or NULL. */
static char *cpuinfo_field(const char *text, const char *key)
{
	g_autofree char *pattern = g_strdup_printf("^%s[ \t]*:[ \t]*(.+)$", key);
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

/* Only the start: the kernel writes the rest CPU by CPU, and may ask each for its speed. */
static char *read_cpuinfo(const char *root)
{
	g_autofree char *path = g_strconcat(root, "/proc/cpuinfo", NULL);
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	char text[4096];
	ssize_t length = fd < 0 ? 0 : read(fd, text, sizeof(text));

	return g_strndup(text, MAX(length, 0));
}

/* Arm's kernels give only the numbers of the designer and the part. */
static char *arm_model(const char *cpuinfo)
{
	static const char *const names[][2] = {
		{ "0xd03", "Cortex-A53" },  { "0xd05", "Cortex-A55" },	{ "0xd07", "Cortex-A57" },
		{ "0xd08", "Cortex-A72" },  { "0xd0b", "Cortex-A76" },	{ "0xd0c", "Neoverse-N1" },
		{ "0xd40", "Neoverse-V1" }, { "0xd41", "Cortex-A78" },	{ "0xd49", "Neoverse-N2" },
		{ "0xd4f", "Neoverse-V2" }, { "0xd84", "Neoverse-V3" }, { "0xd8e", "Neoverse-N3" },
	};
	g_autofree char *designer = cpuinfo_field(cpuinfo, "CPU implementer");
	g_autofree char *part = cpuinfo_field(cpuinfo, "CPU part");

	for (size_t i = 0; g_strcmp0(designer, "0x41") == 0 && i < G_N_ELEMENTS(names); i++)
		if (g_strcmp0(part, names[i][0]) == 0)
			return g_strconcat("Arm ", names[i][1], NULL);
	return part ? g_strdup_printf("implementer %s, part %s", designer ? designer : "NA", part)
		    : NULL;
}

static char *cpu_model(const char *cpuinfo)
{
	static const char *const keys[] = { "model name", "cpu model", "cpu", "uarch" };
	char *model = arm_model(cpuinfo);

	for (size_t i = 0; i < G_N_ELEMENTS(keys) && !model; i++)
		model = cpuinfo_field(cpuinfo, keys[i]);
	return model;
}

/* NULL where the architecture does not say. */
static char *is_virtual(const char *cpuinfo)
{
	g_autofree char *flags = cpuinfo_field(cpuinfo, "flags");

	return flags ? g_strdup(strstr(flags, "hypervisor") ? "yes" : "no") : NULL;
}

/* The different values of a file in the directories of @cpus, with commas between them. Or NULL. */
static char *read_per_cpu(const char *root, const CpuList *cpus, const char *file)
{
	g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func(g_free);

	cpu_list_foreach(cpu, cpus) {
		g_autofree char *value = io_read_value(CPU_DIR "/cpu%d/%s", root, cpu, file);

		if (value && !g_ptr_array_find_with_equal_func(values, value, g_str_equal, NULL))
			g_ptr_array_add(values, g_steal_pointer(&value));
	}
	g_ptr_array_add(values, NULL);
	return values->len > 1 ? g_strjoinv(",", (char **)values->pdata) : NULL;
}

/* "on", "off", or NULL if there is no such setting. */
static const char *turbo(const char *root)
{
	g_autofree char *no_turbo = io_read_value(CPU_DIR "/intel_pstate/no_turbo", root);
	g_autofree char *boost = io_read_value(CPU_DIR "/cpufreq/boost", root);

	if (no_turbo)
		return atoi(no_turbo) ? "off" : "on";
	return !boost ? NULL : atoi(boost) ? "on" : "off";
}

static bool is_on_battery(const char *root)
{
	g_autofree char *path = g_strconcat(root, "/sys/class/power_supply", NULL);
	g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);

	for (const char *name; dir && (name = g_dir_read_name(dir));) {
		/* A mouse has a battery too. */
		g_autofree char *scope = io_read_value("%s/%s/scope", path, name);
		g_autofree char *status = g_strcmp0(scope, "Device") == 0
						  ? NULL
						  : io_read_value("%s/%s/status", path, name);

		if (g_strcmp0(status, "Discharging") == 0)
			return true;
	}
	return false;
}

static Topology *load_topology(const char *root)
{
	g_autofree char *path = g_strconcat(root, "/sys/devices/system", NULL);

	return topology_load(path);
}

/* The performance cores of an Intel hybrid, if @cpus has both those and others. Or NULL. */
static char *find_performance_cores(const char *root, const CpuList *cpus)
{
	g_autofree char *text = io_read_value("%s" PMU_DIR "/cpu_core/cpus", root);
	CpuList fast, others = *cpus;

	if (!text || !cpu_list_parse(&fast, text, NULL))
		return NULL;
	cpu_list_subtract(&others, &fast);
	cpu_list_intersect(&fast, cpus);
	return cpu_list_count(&fast) && cpu_list_count(&others) ? cpu_list_format(&fast) : NULL;
}

/* Calls @note with a short key and a sentence for each setting that makes @cpus noisy. */
static void find_noise(const char *root, const CpuList *cpus,
		       void (*note)(void *data, const char *key, const char *sentence), void *data)
{
	g_autofree char *governor = read_per_cpu(root, cpus, "cpufreq/scaling_governor");
	g_autofree char *capacity = read_per_cpu(root, cpus, "cpu_capacity");
	g_autofree char *clock = io_read_value(
		"%s/sys/devices/system/clocksource/clocksource0/current_clocksource", root);

	if (governor && strcmp(governor, "performance") != 0) {
		g_autofree char *sentence = g_strdup_printf(
			"the CPU governor is %s, so the clock speed varies with the load; "
			"`cpupower frequency-set -g performance` steadies it",
			governor);

		note(data, "governor", sentence);
	}
	if (g_strcmp0(turbo(root), "on") == 0)
		note(data, "turbo",
		     "turbo boost is on, so the clock speed varies with the heat; turn it off in "
		     "/sys/devices/system/cpu (intel_pstate/no_turbo or cpufreq/boost)");

	g_autofree char *fast = find_performance_cores(root, cpus);
	if (fast || (capacity && strchr(capacity, ','))) {
		g_autofree char *sentence = g_strconcat(
			"the CPUs are of different kinds, so a thread's speed depends on where it "
			"lands; choose `cpus` of one kind",
			fast ? ", such as the performance cores: cpus = " : NULL, fast, NULL);
		note(data, "mixed_cores", sentence);
	}
	if (is_on_battery(root))
		note(data, "battery",
		     "the machine is on battery, and may slow down to save it; plug it in");
	if (g_strcmp0(clock, "hpet") == 0 || g_strcmp0(clock, "acpi_pm") == 0)
		note(data, "clocksource",
		     "the kernel's clock source is a slow one, so each reading of the time costs "
		     "about a microsecond; see `dmesg` for why it gave up the TSC");
}

/* Takes @value, which may be NULL. */
static void put(GString *out, const char *key, char *value)
{
	g_string_append_printf(out, "%s ", key);
	text_append_line(out, value && *value ? value : "NA");
	g_string_append_c(out, '\n');
	g_free(value);
}

static void put_noise(void *out, const char *key, const char *sentence)
{
	g_autofree char *full_key = g_strconcat("noise_", key, NULL);

	put(out, full_key, g_strdup(sentence));
}

static char *memory_bytes(const char *root)
{
	g_autofree char *text = io_read_value("%s/proc/meminfo", root);
	g_autofree char *kib = text ? proc_status_field(text, "MemTotal") : NULL;

	return kib ? g_strdup_printf("%llu", strtoull(kib, NULL, 10) << 10) : NULL;
}

/* The choice that is in brackets in a file such as "always [madvise] never". Takes @text. */
static char *bracketed(char *text)
{
	const char *open = text ? strchr(text, '[') : NULL;
	char *choice = open ? g_strndup(open + 1, strcspn(open + 1, "]")) : NULL;

	g_free(text);
	return choice;
}

static void put_topology(GString *out, const Topology *topology)
{
	unsigned cores = 0;

	cpu_list_foreach(cpu, &topology->online)
		cores += topology->core_of[cpu] == cpu;
	put(out, "cpus", cpu_list_format(&topology->online));
	put(out, "cores", g_strdup_printf("%u", cores));
	put(out, "smt", g_strdup(cores < cpu_list_count(&topology->online) ? "on" : "off"));
	put(out, "numa_nodes", cpu_list_format(&topology->nodes));
}

void host_render_at(const char *root, GString *out)
{
	g_autofree Topology *topology = load_topology(root);
	g_autofree char *cpuinfo = read_cpuinfo(root);
	g_autofree char *isolated = io_read_value(CPU_DIR "/isolated", root);
	struct utsname names;

	uname(&names);
	put(out, "hostname", io_read_value("%s/proc/sys/kernel/hostname", root));
	put(out, "kernel", io_read_value("%s/proc/sys/kernel/osrelease", root));
	put(out, "architecture", g_strdup(names.machine));
	put(out, "cpu_model", cpu_model(cpuinfo));
	put_topology(out, topology);
	put(out, "isolated_cpus", g_strdup(isolated && !*isolated ? "none" : isolated));
	put(out, "memory_bytes", memory_bytes(root));
	put(out, "virtual", is_virtual(cpuinfo));
	put(out, "governor", read_per_cpu(root, &topology->online, "cpufreq/scaling_governor"));
	put(out, "turbo", g_strdup(turbo(root)));
	put(out, "transparent_hugepages",
	    bracketed(io_read_value("%s/sys/kernel/mm/transparent_hugepage/enabled", root)));
	put(out, "aslr", io_read_value("%s/proc/sys/kernel/randomize_va_space", root));
	put(out, "perf_event_paranoid",
	    io_read_value("%s/proc/sys/kernel/perf_event_paranoid", root));
	find_noise(root, &topology->online, put_noise, out);
}

static void add_warning(void *warnings, const char *key, const char *sentence)
{
	warnings_add(warnings, key, 0, "%s", sentence);
}

static void add_if_unusual(void *warnings, const char *key, const char *sentence)
{
	if (strcmp(key, "governor") != 0 && strcmp(key, "turbo") != 0)
		add_warning(warnings, key, sentence);
}

void host_warn_at(const char *root, const CpuList *cpus, bool one_after_another, Warnings *warnings)
{
	g_autofree Topology *topology = load_topology(root);
	CpuList siblings = *cpus;

	find_noise(root, cpus, one_after_another ? add_warning : add_if_unusual, warnings);
	topology_add_siblings(topology, &siblings);
	cpu_list_subtract(&siblings, cpus);
	if (cpu_list_count(&siblings) == 0)
		return;

	g_autofree char *list = cpu_list_format(&siblings);
	warnings_add_or_note(
		warnings, one_after_another, "smt",
		"the pinned CPUs share their cores with %s, where other work slows them down "
		"unseen; keep those idle, or turn SMT off",
		list);
}

void host_render(GString *out)
{
	host_render_at("", out);
}

void host_warn(const CpuList *cpus, bool one_after_another, Warnings *warnings)
{
	host_warn_at("", cpus, one_after_another, warnings);
}
