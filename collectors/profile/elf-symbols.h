/* The functions of one ELF file, and the separate debug file that may hold their names. */
#pragma once
#include <elfutils/libdwfl.h>
#include <stdbool.h>

#include "collectors/profile/symbols.h"

/* Sorted, one for each address. Their names belong to @module. */
GArray *elf_symbols_read(Dwfl_Module *module);
/* Whether the file that has its symbols also has a .debug_frame section. */
bool elf_has_debug_frame(Dwfl_Module *module);
/*
 * The debug file of @elf, which is at @path below @root_fd. It is looked for there and then on the
 * host, never over a network. -1 if there is none.
 */
int elf_open_debug_file(Elf *elf, int root_fd, const char *path);
/* A C++ or Rust symbol as its source spells it, less parameters and hashes; any other as it is. */
char *demangle_symbol(const char *symbol);
