#include "collectors/profile/elf-symbols.h"

#include <elfutils/libdwelf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collectors/profile/go-symbols.h"
#include "util/io.h"
#include "util/proc-view.h"

/* Keeps libiberty from declaring a basename() of its own. */
#define HAVE_DECL_BASENAME 1
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#define DEBUG_DIR "/usr/lib/debug"

typedef struct {
	Symbol symbol;
	/* Assembly often states no size; such a symbol may reach to the end of its section. */
	bool sized;
	int binding_rank;
} SymbolCandidate;

static bool read_candidate(Dwfl_Module *module, int index, SymbolCandidate *candidate)
{
	GElf_Sym entry;
	GElf_Addr address;
	GElf_Word section_index;
	GElf_Shdr section;
	Elf *elf;
	const char *name = dwfl_module_getsym_info(module, index, &entry, &address, &section_index,
						   &elf, NULL);

	/* Arm marks code and data with symbols like $x. */
	if (!name || !*name || *name == '$' || g_str_has_prefix(name, ".L"))
		return false;

	int type = GELF_ST_TYPE(entry.st_info), binding = GELF_ST_BIND(entry.st_info);
	if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
	    !gelf_getshdr(elf_getscn(elf, section_index), &section) ||
	    !(section.sh_flags & SHF_EXECINSTR) ||
	    entry.st_value - section.sh_addr >= section.sh_size)
		return false;

	uint64_t size =
		entry.st_size ? entry.st_size : section.sh_addr + section.sh_size - entry.st_value;
	*candidate = (SymbolCandidate){
		.symbol = { .start = address, .end = address + size, .name = name },
		.sized = entry.st_size > 0,
		.binding_rank = (binding == STB_GLOBAL) - (binding == STB_WEAK),
	};
	return true;
}

/* Of several names for one address, the one that a programmer would know comes first. */
static int by_start_then_preference(const void *left, const void *right)
{
	const SymbolCandidate *a = left, *b = right;

	if (a->symbol.start != b->symbol.start)
		return a->symbol.start < b->symbol.start ? -1 : 1;
	if (a->sized != b->sized)
		return b->sized - a->sized;
	if (a->binding_rank != b->binding_rank)
		return b->binding_rank - a->binding_rank;
	return (int)strspn(a->symbol.name, "_") - (int)strspn(b->symbol.name, "_");
}

/* These outrank a symbol table's, so that a stripped and a whole build have the same names. */
static void add_go_candidates(Dwfl_Module *module, GArray *candidates)
{
	Dwarf_Addr bias;
	g_autoptr(GArray) symbols = go_symbols_read(dwfl_module_getelf(module, &bias));

	for (unsigned i = 0; i < symbols->len; i++) {
		SymbolCandidate candidate = { .symbol = g_array_index(symbols, Symbol, i),
					      .sized = true,
					      .binding_rank = 2 };

		candidate.symbol.start += bias;
		candidate.symbol.end += bias;
		g_array_append_val(candidates, candidate);
	}
}

GArray *elf_symbols_read(Dwfl_Module *module)
{
	g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(SymbolCandidate));
	GArray *symbols = symbols_new();
	const SymbolCandidate *kept = NULL;

	for (int i = 1, count = dwfl_module_getsymtab(module); i < count; i++) {
		SymbolCandidate candidate;

		if (read_candidate(module, i, &candidate))
			g_array_append_val(candidates, candidate);
	}
	add_go_candidates(module, candidates);
	g_array_sort(candidates, by_start_then_preference);

	for (unsigned i = 0; i < candidates->len; i++) {
		const SymbolCandidate *next = &g_array_index(candidates, SymbolCandidate, i);
		bool alias = kept && next->symbol.start == kept->symbol.start;
		bool inner_label = kept && kept->sized && !next->sized &&
				   next->symbol.start < kept->symbol.end;

		if (alias || inner_label)
			continue;
		g_array_append_val(symbols, next->symbol);
		kept = next;
	}
	return symbols;
}

bool elf_has_debug_frame(Dwfl_Module *module)
{
	GElf_Sym entry;
	GElf_Addr address;
	GElf_Shdr header;
	Elf *elf;
	size_t names;

	if (!dwfl_module_getsym_info(module, 0, &entry, &address, NULL, &elf, NULL) ||
	    elf_getshdrstrndx(elf, &names) != 0)
		return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name = gelf_getshdr(section, &header)
					   ? elf_strptr(elf, names, header.sh_name)
					   : NULL;

		if (name && g_str_has_suffix(name, "debug_frame"))
			return true;
	}
	return false;
}

char *demangle_symbol(const char *symbol)
{
	/* A version may follow, as in memcpy@@GLIBC_2.14. */
	g_autofree char *bare = g_strndup(symbol, strcspn(symbol, "@"));
	/* Rust comes first, because its older scheme is also valid for C++. */
	char *plain = rust_demangle(bare, DMGL_NO_OPTS);

	if (!plain)
		plain = cplus_demangle_v3(bare, DMGL_NO_OPTS);

	char *name = g_strdup(plain ? plain : bare);
	free(plain);
	return name;
}

/* What proves that a debug file is of this very build: a build id, or else the file's CRC-32. */
typedef struct {
	const unsigned char *id;
	ssize_t id_bytes;
	GElf_Word crc;
} BuildIdentity;

static bool has_crc(int fd, GElf_Word expected)
{
	uint32_t table[256], crc = UINT32_MAX;
	unsigned char chunk[65536];

	for (uint32_t byte = 0; byte < G_N_ELEMENTS(table); byte++) {
		table[byte] = byte;
		for (int bit = 0; bit < 8; bit++)
			table[byte] = (table[byte] >> 1) ^ (table[byte] & 1 ? 0xedb88320 : 0);
	}
	for (ssize_t size; (size = read(fd, chunk, sizeof(chunk))) > 0;)
		for (ssize_t i = 0; i < size; i++)
			crc = table[(crc ^ chunk[i]) & 0xff] ^ (crc >> 8);
	return ~crc == expected;
}

static bool is_of_build(int fd, const BuildIdentity *build)
{
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	const void *id;
	bool same = elf_kind(elf) == ELF_K_ELF;

	if (same && build->id_bytes > 0)
		same = dwelf_elf_gnu_build_id(elf, &id) == build->id_bytes &&
		       memcmp(id, build->id, build->id_bytes) == 0;
	else if (same)
		same = has_crc(fd, build->crc);
	elf_end(elf);
	return same;
}

static char *path_by_id(const BuildIdentity *build)
{
	GString *path = g_string_new(DEBUG_DIR "/.build-id/");

	for (ssize_t i = 0; i < build->id_bytes; i++)
		g_string_append_printf(path, i == 1 ? "/%02x" : "%02x", build->id[i]);
	return g_string_free(g_string_append(path, ".debug"), FALSE);
}

int elf_open_debug_file(Elf *elf, int root_fd, const char *path)
{
	const int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
	g_autoptr(GPtrArray) places = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *dir = g_path_get_dirname(path);
	BuildIdentity build = { 0 };
	const void *id = NULL;
	const char *link = dwelf_elf_gnu_debuglink(elf, &build.crc);

	build.id_bytes = dwelf_elf_gnu_build_id(elf, &id);
	build.id = id;
	if (build.id_bytes > 0)
		g_ptr_array_add(places, path_by_id(&build));
	if (link) {
		g_ptr_array_add(places, g_build_filename(dir, ".debug", link, NULL));
		g_ptr_array_add(places, g_build_filename(DEBUG_DIR, dir, link, NULL));
		/* Last, because the link may be the stripped file's own name. */
		g_ptr_array_add(places, g_build_filename(dir, link, NULL));
	}
	for (unsigned i = 0; i < 2 * places->len; i++) {
		const char *place = places->pdata[i / 2];
		auto_close int fd =
			i % 2 ? open(place, flags) : proc_view_open(root_fd, place, flags);

		if (fd >= 0 && is_of_build(fd, &build))
			return g_steal_fd(&fd);
	}
	return -1;
}
