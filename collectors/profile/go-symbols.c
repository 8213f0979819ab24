/* The layouts are those of pcHeader, functab, _func and moduledata in Go's runtime package. */
#include "collectors/profile/go-symbols.h"

#include <gelf.h>
#include <string.h>

#define MAGIC_GO_1_16 0xfffffffa
#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1
#define WORD_BYTES 8
#define HEADER_BYTES (9 * WORD_BYTES)
/* Of moduledata.text. */
#define MODULE_TEXT_OFFSET (22 * WORD_BYTES)

typedef struct {
	const char *data;
	size_t size;
	/* Of the fields that place a function: an address until Go 1.17, then an offset. */
	size_t field_bytes;
	uint64_t count, text_start;
	/* Offsets in @data. */
	uint64_t names, functions;
} GoTable;

/* Of 4 or 8 @bytes. */
static uint64_t number_at(const char *data, size_t bytes)
{
	uint32_t narrow;
	uint64_t wide;

	memcpy(bytes == sizeof(narrow) ? (void *)&narrow : &wide, data, bytes);
	return bytes == sizeof(narrow) ? narrow : wide;
}

static uint64_t word_at(const char *data, size_t index)
{
	return number_at(data + index * WORD_BYTES, WORD_BYTES);
}

static bool read_header(GoTable *table, uint64_t text_start)
{
	const char *data = table->data;

	if (table->size < HEADER_BYTES || data[4] || data[5] || data[7] != WORD_BYTES)
		return false;

	uint64_t magic = number_at(data, 4);
	if (magic == MAGIC_GO_1_16) {
		table->field_bytes = WORD_BYTES;
		table->names = word_at(data, 3);
		table->functions = word_at(data, 7);
	} else if (magic == MAGIC_GO_1_18 || magic == MAGIC_GO_1_20) {
		table->field_bytes = 4;
		table->text_start = word_at(data, 3) ? word_at(data, 3) : text_start;
		table->names = word_at(data, 4);
		table->functions = word_at(data, 8);
	} else {
		return false;
	}
	table->count = word_at(data, 1);
	/* A function has two fields in the list, and one more field ends the last function. */
	return (table->text_start || magic == MAGIC_GO_1_16) && table->names < table->functions &&
	       table->functions < table->size && data[table->functions - 1] == '\0' &&
	       table->count < (table->size - table->functions) / (2 * table->field_bytes);
}

static bool read_function(const GoTable *table, uint64_t index, Symbol *symbol)
{
	const char *list = table->data + table->functions;
	size_t bytes = table->field_bytes, room = table->size - table->functions;
	uint64_t start = number_at(list + 2 * index * bytes, bytes);
	uint64_t record = number_at(list + (2 * index + 1) * bytes, bytes);
	uint64_t end = number_at(list + (2 * index + 2) * bytes, bytes);

	/* A function's record repeats its start, and then gives the offset of its name. */
	if (record > room - bytes - 4 || number_at(list + record, bytes) != start)
		return false;

	uint64_t name = table->names + number_at(list + record + bytes, 4);
	if (name >= table->functions)
		return false;
	*symbol = (Symbol){ .start = table->text_start + start,
			    .end = table->text_start + end,
			    .name = table->data + name };
	return symbol->start <= symbol->end;
}

GArray *go_symbols_parse(const char *data, size_t size, uint64_t text_start)
{
	GoTable table = { .data = data, .size = size };
	GArray *symbols = symbols_new();
	Symbol symbol;

	if (!read_header(&table, text_start))
		return symbols;
	for (uint64_t i = 0; i < table.count; i++) {
		if (!read_function(&table, i, &symbol))
			return g_array_set_size(symbols, 0);
		if (symbol.start < symbol.end)
			g_array_append_val(symbols, symbol);
	}
	return symbols;
}

/* The contents of the section whose name ends in @suffix, or NULL. */
static const Elf_Data *find_section(Elf *elf, const char *suffix)
{
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(elf, &names) != 0)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name = gelf_getshdr(section, &header) && header.sh_type == SHT_PROGBITS
					   ? elf_strptr(elf, names, header.sh_name)
					   : NULL;

		if (name && g_str_has_suffix(name, suffix))
			return elf_getdata(section, NULL);
	}
	return NULL;
}

/* Since Go 1.26 the table does not say where the code begins. 0 if the module does not either. */
static uint64_t find_text_start(Elf *elf)
{
	const Elf_Data *module = find_section(elf, ".go.module");

	if (!module || module->d_size < MODULE_TEXT_OFFSET + WORD_BYTES)
		return 0;
	return number_at((const char *)module->d_buf + MODULE_TEXT_OFFSET, WORD_BYTES);
}

GArray *go_symbols_read(Elf *elf)
{
	const Elf_Data *section = find_section(elf, ".gopclntab");

	/* With cgo and PIE, the C linker merges the table into other data. */
	if (!section && find_section(elf, ".go.buildinfo"))
		section = find_section(elf, ".data.rel.ro");

	uint64_t text_start = section ? find_text_start(elf) : 0;
	for (size_t at = 0; section && at < section->d_size; at += WORD_BYTES) {
		GoTable table = { .data = (const char *)section->d_buf + at,
				  .size = section->d_size - at };

		if (read_header(&table, text_start))
			return go_symbols_parse(table.data, table.size, text_start);
	}
	return symbols_new();
}
