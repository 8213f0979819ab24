/* The table of functions that Go's runtime keeps for its stack traces, and that strip leaves. */
#pragma once
#include <libelf.h>

#include "collectors/profile/symbols.h"

/*
 * The functions of @elf, at its own addresses and in order. Their names belong to @elf. There are
 * none if it is no 64-bit program of Go 1.16 or later in this host's byte order.
 */
GArray *go_symbols_read(Elf *elf);
/*
 * The functions in the table at the start of @data; none if that is no sound table. Names point
 * into @data. @text_start, where Go's code begins, is used if the table does not state it.
 */
GArray *go_symbols_parse(const char *data, size_t size, uint64_t text_start);
