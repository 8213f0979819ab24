#include "collectors/profile/elf-symbols.h"

#include <string.h>

typedef struct {
	Symbol symbol;
	/* Assembly often states no size; such a symbol may reach to the end of its section. */
	bool sized;
	int binding_rank;
} Candidate;

static bool read_candidate(Dwfl_Module *module, int index, Candidate *candidate)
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
	*candidate = (Candidate){
		.symbol = { .start = address, .end = address + size, .name = name },
		.sized = entry.st_size > 0,
		.binding_rank = (binding == STB_GLOBAL) - (binding == STB_WEAK),
	};
	return true;
}

/* Of several names for one address, the one that a programmer would know comes first. */
static int by_start_then_merit(const void *left, const void *right)
{
	const Candidate *a = left, *b = right;

	if (a->symbol.start != b->symbol.start)
		return a->symbol.start < b->symbol.start ? -1 : 1;
	if (a->sized != b->sized)
		return b->sized - a->sized;
	if (a->binding_rank != b->binding_rank)
		return b->binding_rank - a->binding_rank;
	return (int)strspn(a->symbol.name, "_") - (int)strspn(b->symbol.name, "_");
}

GArray *elf_symbols_read(Dwfl_Module *module)
{
	g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(Candidate));
	GArray *symbols = symbols_new();
	const Candidate *kept = NULL;

	for (int i = 1, count = dwfl_module_getsymtab(module); i < count; i++) {
		Candidate candidate;

		if (read_candidate(module, i, &candidate))
			g_array_append_val(candidates, candidate);
	}
	g_array_sort(candidates, by_start_then_merit);

	for (unsigned i = 0; i < candidates->len; i++) {
		const Candidate *next = &g_array_index(candidates, Candidate, i);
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
