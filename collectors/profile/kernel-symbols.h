/* The names of the kernel's functions, from /proc/kallsyms. */
#pragma once
#include "collectors/profile/symbols.h"

typedef struct kernel_symbols KernelSymbols;

/* Takes @text. */
KernelSymbols *kernel_symbols_parse(GString *text);
KernelSymbols *kernel_symbols_load(void);
/* Accepts NULL. */
void kernel_symbols_free(KernelSymbols *kernel);
/* Whether the kernel hides its addresses from this user. */
gboolean kernel_symbols_hidden(const KernelSymbols *kernel);
/* "[kernel]" if it has no name. */
const Frame *kernel_symbols_find(KernelSymbols *kernel, uint64_t address);
