/* The functions of one ELF file. */
#pragma once
#include <elfutils/libdwfl.h>
#include <stdbool.h>

#include "collectors/profile/symbols.h"

/* Sorted, one for each address. Their names belong to @module. */
GArray *elf_symbols_read(Dwfl_Module *module);
/* Whether the file that has its symbols also has a .debug_frame section. */
bool elf_has_debug_frame(Dwfl_Module *module);
