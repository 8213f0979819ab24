#include "collectors/profile/binary.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collectors/profile/elf-symbols.h"
#include "util/clock.h"
#include "util/io.h"
#include "util/proc-view.h"
#include "util/proc.h"

#define BINARIES_OPEN_MAX 4096
#define RULES_CACHED_MAX 65536

struct binary {
	char *path, *name;
	const Frame *unnamed;
	Root *root;
	/* -1 if the file could not be had. */
	int fd;
	int64_t modified_ns;

	/* NULL until it is read. */
	GArray *symbols;
	/* Of GElf_Phdr: what is loaded from the file as code. */
	GArray *segments;
	Dwfl *dwfl;
	Dwfl_Module *module;
	/* What libdw adds to the file's own addresses. */
	Dwarf_Addr bias;
	/* From an offset to its Dwarf_Frame, or to NULL. */
	GHashTable *rules;
};

struct binaries {
	/* From "device inode path" to the latest Binary. */
	GHashTable *latest;
	GPtrArray *all;
	unsigned open;
};

/* To stat(), overlayfs and btrfs give another device than to mmap(), and other high inode bits. */
static bool is_mapped_file(int fd, const MappedFile *file)
{
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) ||
	    (uint32_t)status.st_ino != (uint32_t)file->inode)
		return false;

	/* A new file often gets the inode of the one that it replaces. */
	int64_t modified_ns = timespec_to_ns(status.st_mtim);
	return file->mapped_unix_ns == 0 || modified_ns <= file->mapped_unix_ns ||
	       modified_ns > g_get_real_time() * 1000;
}

static int open_mapped_file(const MappedFile *file, const Root *root)
{
	const int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
	pid_t tid = proc_live_thread(file->pid);
	g_autofree char *program = g_strdup_printf("/proc/%d/exe", tid);
	g_autofree char *mapping = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid,
						   file->start, file->end);
	/* The last two still lead to a file that has been deleted. */
	const char *paths[] = { file->path, file->path, program, mapping };

	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
		auto_close int fd =
			i == 0 ? proc_view_open(root->fd, paths[i], flags) : open(paths[i], flags);

		if (is_mapped_file(fd, file))
			return g_steal_fd(&fd);
	}
	return -1;
}

/* Processes of our word size have the vDSO that we have, which ends with its section headers. */
static int copy_vdso(const MappedFile *file)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	auto_close int fd = memfd_create("vdso", MFD_CLOEXEC);

	if (fd < 0 || !header || header->e_ident[EI_CLASS] != ELFCLASS64 ||
	    file->end <= UINT32_MAX ||
	    !io_write_all(fd, header, header->e_shoff + header->e_shnum * header->e_shentsize))
		return -1;
	return g_steal_fd(&fd);
}

static int64_t modified_ns(int fd)
{
	struct stat status;

	return fd >= 0 && fstat(fd, &status) == 0 ? timespec_to_ns(status.st_mtim) : -1;
}

static Binary *binary_new(const MappedFile *file, Root *root, int fd)
{
	Binary *binary = g_new0(Binary, 1);

	binary->path = g_strdup(file->path);
	if (g_str_has_suffix(binary->path, " (deleted)"))
		*strrchr(binary->path, ' ') = '\0';
	binary->name = g_path_get_basename(binary->path);
	binary->unnamed =
		*binary->name == '[' ? frame_parse(binary->name) : frame_note(binary->name);
	binary->root = fd >= 0 ? root_ref(root) : NULL;
	binary->fd = fd;
	binary->modified_ns = modified_ns(fd);
	return binary;
}

static void binary_free(void *data)
{
	Binary *binary = data;

	if (binary->symbols) {
		g_array_unref(binary->symbols);
		g_array_unref(binary->segments);
		g_hash_table_unref(binary->rules);
	}
	dwfl_end(binary->dwfl);
	close_if_open(&binary->fd);
	root_unref(binary->root);
	g_free(binary->path);
	g_free(binary->name);
	g_free(binary);
}

Binaries *binaries_new(void)
{
	Binaries *binaries = g_new0(Binaries, 1);

	elf_version(EV_CURRENT);
	binaries->latest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	binaries->all = g_ptr_array_new_with_free_func(binary_free);
	return binaries;
}

void binaries_free(Binaries *binaries)
{
	g_hash_table_unref(binaries->latest);
	g_ptr_array_unref(binaries->all);
	g_free(binaries);
}

Binary *binaries_get(Binaries *binaries, const MappedFile *file, Root *root)
{
	bool vdso = strcmp(file->path, "[vdso]") == 0;
	g_autofree char *key =
		g_strdup_printf("%" PRIx64 " %" PRIx64 " %s", file->device,
				vdso ? file->end > UINT32_MAX : file->inode, file->path);
	Binary *known = g_hash_table_lookup(binaries->latest, key);

	if (known && known->fd >= 0 && known->modified_ns == modified_ns(known->fd))
		return known;

	int fd = -1;
	if (binaries->open < BINARIES_OPEN_MAX && (vdso || *file->path == '/'))
		fd = vdso ? copy_vdso(file) : open_mapped_file(file, root);
	if (known && known->fd < 0 && fd < 0)
		return known;

	Binary *binary = binary_new(file, root, fd);
	binaries->open += fd >= 0;
	g_ptr_array_add(binaries->all, binary);
	g_hash_table_insert(binaries->latest, g_steal_pointer(&key), binary);
	return binary;
}

const char *binary_name(const Binary *binary)
{
	return binary->name;
}

/* Read, not mapped: a file that a build truncates meanwhile must not raise SIGBUS here. */
static int find_elf(Dwfl_Module *module G_GNUC_UNUSED, void **data, const char *name G_GNUC_UNUSED,
		    Dwarf_Addr base G_GNUC_UNUSED, char **path G_GNUC_UNUSED, Elf **elf)
{
	const Binary *binary = *data;

	*elf = elf_begin(binary->fd, ELF_C_READ, NULL);
	return -1;
}

static int find_debug_file(Dwfl_Module *module, void **data, const char *name G_GNUC_UNUSED,
			   Dwarf_Addr base G_GNUC_UNUSED, const char *file G_GNUC_UNUSED,
			   const char *link G_GNUC_UNUSED, GElf_Word crc G_GNUC_UNUSED,
			   char **path G_GNUC_UNUSED)
{
	const Binary *binary = *data;
	Dwarf_Addr bias, debug_bias;

	/* A second request is for the file that dwz shares out, which holds nothing for us. */
	dwfl_module_info(module, NULL, NULL, NULL, &debug_bias, NULL, NULL, NULL);
	if (debug_bias != (Dwarf_Addr)-1)
		return -1;
	return elf_open_debug_file(dwfl_module_getelf(module, &bias), binary->root->fd,
				   binary->path);
}

static Elf *open_module(Binary *binary)
{
	static const Dwfl_Callbacks callbacks = { .find_elf = find_elf,
						  .find_debuginfo = find_debug_file };
	void **data;

	if (binary->fd < 0 || binary->modified_ns != modified_ns(binary->fd))
		return NULL;
	binary->dwfl = dwfl_begin(&callbacks);
	if (binary->dwfl)
		binary->module = dwfl_report_module(binary->dwfl, binary->name, 0, INT64_MAX);
	if (!binary->module)
		return NULL;
	dwfl_module_info(binary->module, &data, NULL, NULL, NULL, NULL, NULL, NULL);
	*data = binary;
	dwfl_report_end(binary->dwfl, NULL, NULL);
	return dwfl_module_getelf(binary->module, &binary->bias);
}

static void read_binary(Binary *binary)
{
	Elf *elf = open_module(binary);
	GElf_Phdr segment;

	binary->segments = g_array_new(FALSE, FALSE, sizeof(segment));
	binary->rules = g_hash_table_new_full(NULL, NULL, NULL, free);
	binary->symbols = elf ? elf_symbols_read(binary->module) : symbols_new();
	for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
			g_array_append_val(binary->segments, segment);
}

static bool to_address(Binary *binary, uint64_t offset, Dwarf_Addr *address)
{
	if (!binary->symbols)
		read_binary(binary);
	for (unsigned i = 0; i < binary->segments->len; i++) {
		const GElf_Phdr *segment = &g_array_index(binary->segments, GElf_Phdr, i);

		if (offset - segment->p_offset < segment->p_filesz) {
			*address = offset - segment->p_offset + segment->p_vaddr + binary->bias;
			return true;
		}
	}
	return false;
}

static const Frame *name_frame(const char *symbol)
{
	g_autofree char *name = demangle_symbol(symbol);

	return frame_get(FRAME_NATIVE, name);
}

const Frame *binary_find(Binary *binary, uint64_t offset)
{
	Dwarf_Addr address;
	const Frame *frame = to_address(binary, offset, &address)
				     ? symbols_find(binary->symbols, address, name_frame)
				     : NULL;

	return frame ? frame : binary->unnamed;
}

static Dwarf_Frame *read_rule(const Binary *binary, Dwarf_Addr address)
{
	Dwarf_Frame *rule;
	Dwarf_Addr bias;
	Dwarf_CFI *table = dwfl_module_eh_cfi(binary->module, &bias);

	if (table && dwarf_cfi_addrframe(table, address - bias, &rule) == 0)
		return rule;
	/* For this libdw reads all the debug sections, which can be gigabytes. */
	table = elf_has_debug_frame(binary->module) ? dwfl_module_dwarf_cfi(binary->module, &bias)
						    : NULL;
	return table && dwarf_cfi_addrframe(table, address - bias, &rule) == 0 ? rule : NULL;
}

Dwarf_Frame *binary_unwind_rule(Binary *binary, uint64_t offset)
{
	void *key = GSIZE_TO_POINTER(offset), *rule;
	Dwarf_Addr address;

	if (!to_address(binary, offset, &address))
		return NULL;
	if (g_hash_table_lookup_extended(binary->rules, key, NULL, &rule))
		return rule;
	if (g_hash_table_size(binary->rules) >= RULES_CACHED_MAX)
		g_hash_table_remove_all(binary->rules);
	rule = read_rule(binary, address);
	g_hash_table_insert(binary->rules, key, rule);
	return rule;
}
