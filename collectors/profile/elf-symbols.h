/* The functions of one ELF file. */
#pragma once
#include <elfutils/libdwfl.h>

#include "collectors/profile/symbols.h"

/* Sorted, one for each address. Their names belong to @module. */
GArray *elf_symbols_read(Dwfl_Module *module);
