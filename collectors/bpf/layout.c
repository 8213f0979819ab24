#include "collectors/bpf/layout.h"

#include <linux/btf.h>
#include <stdint.h>
#include <string.h>

#include "util/io.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"
#define BTF_BYTES_MAX (256 << 20)
#define NOT_FOUND UINT32_MAX

/* The kernel has checked its own BTF, so only a format that is too new can surprise. */
typedef struct {
	const char *types, *types_end, *names;
} Btf;

/* NULL at the end, and at a kind whose size is not known. */
static const struct btf_type *next_type(const Btf *btf, const struct btf_type *type)
{
	/* What follows a type of each kind, up to ENUM64: so many bytes, and so many for each item.
	 */
	static const struct {
		unsigned char fixed, each;
	} tails[20] = {
		[BTF_KIND_INT] = { 4, 0 },	[BTF_KIND_ARRAY] = { 12, 0 },
		[BTF_KIND_STRUCT] = { 0, 12 },	[BTF_KIND_UNION] = { 0, 12 },
		[BTF_KIND_ENUM] = { 0, 8 },	[BTF_KIND_FUNC_PROTO] = { 0, 8 },
		[BTF_KIND_VAR] = { 4, 0 },	[BTF_KIND_DATASEC] = { 0, 12 },
		[17 /* DECL_TAG */] = { 4, 0 }, [19 /* ENUM64 */] = { 0, 12 },
	};
	unsigned kind = BTF_INFO_KIND(type->info);

	if (kind >= G_N_ELEMENTS(tails))
		return NULL;

	const char *next = (const char *)(type + 1) + tails[kind].fixed +
			   tails[kind].each * BTF_INFO_VLEN(type->info);
	return next < btf->types_end ? (const void *)next : NULL;
}

static const struct btf_type *type_by_id(const Btf *btf, uint32_t id)
{
	const struct btf_type *type = (const void *)btf->types;

	while (type && --id > 0)
		type = next_type(btf, type);
	return type;
}

/* A kernel that shuffles its structures keeps their members in a nameless inner one. */
static uint32_t find_member(const Btf *btf, const struct btf_type *type, const char *name)
{
	if (!type || BTF_INFO_KIND(type->info) != BTF_KIND_STRUCT)
		return NOT_FOUND;

	const struct btf_member *members = (const void *)(type + 1);
	for (unsigned i = 0; i < BTF_INFO_VLEN(type->info); i++)
		if (strcmp(btf->names + members[i].name_off, name) == 0)
			return BTF_MEMBER_BIT_OFFSET(members[i].offset) / 8;
	for (unsigned i = 0; i < BTF_INFO_VLEN(type->info); i++) {
		uint32_t inner = members[i].name_off
					 ? NOT_FOUND
					 : find_member(btf, type_by_id(btf, members[i].type), name);

		if (inner != NOT_FOUND)
			return BTF_MEMBER_BIT_OFFSET(members[i].offset) / 8 + inner;
	}
	return NOT_FOUND;
}

static bool find_fields(const Btf *btf, struct layout *layout)
{
	struct {
		const char *structure, *member;
		uint32_t *offset;
		bool found;
	} fields[] = {
		{ "task_struct", "__state", .offset = &layout->state },
		{ "task_struct", "flags", .offset = &layout->flags },
		{ "task_struct", "se", .offset = &layout->entity },
		{ "task_struct", "pid", .offset = &layout->global_id },
		{ "task_struct", "group_leader", .offset = &layout->leader },
		{ "task_struct", "thread_pid", .offset = &layout->ids },
		{ "task_struct", "start_time", .offset = &layout->start_time },
		{ "task_struct", "comm", .offset = &layout->name },
		{ "task_struct", "min_flt", .offset = &layout->minor_faults },
		{ "task_struct", "maj_flt", .offset = &layout->major_faults },
		{ "sched_entity", "sum_exec_runtime", .offset = &layout->entity_clock },
		{ "pid", "level", .offset = &layout->ids_level },
		{ "pid", "numbers", .offset = &layout->ids_numbers },
	};
	size_t missing = G_N_ELEMENTS(fields);

	for (const struct btf_type *type = (const void *)btf->types; type && missing > 0;
	     type = next_type(btf, type)) {
		for (size_t i = 0;
		     BTF_INFO_KIND(type->info) == BTF_KIND_STRUCT && i < G_N_ELEMENTS(fields);
		     i++) {
			if (fields[i].found ||
			    btf->names[type->name_off] != fields[i].structure[0] ||
			    strcmp(btf->names + type->name_off, fields[i].structure) != 0)
				continue;
			*fields[i].offset = find_member(btf, type, fields[i].member);
			fields[i].found = *fields[i].offset != NOT_FOUND;
			missing -= fields[i].found;
		}
	}
	return missing == 0;
}

static bool parse(const char *data, size_t size, struct layout *layout)
{
	const struct btf_header *header = (const void *)data;

	if (size < sizeof(*header) || header->magic != BTF_MAGIC ||
	    header->version != BTF_VERSION ||
	    (size_t)header->hdr_len + header->type_off + header->type_len > size ||
	    (size_t)header->hdr_len + header->str_off + header->str_len > size)
		return false;

	const char *body = data + header->hdr_len;
	Btf btf = { body + header->type_off, body + header->type_off + header->type_len,
		    body + header->str_off };
	return find_fields(&btf, layout);
}

bool layout_of_kernel(struct layout *layout)
{
	/* It can be mapped since Linux 6.16. */
	g_autoptr(GMappedFile) map = g_mapped_file_new(BTF_PATH, FALSE, NULL);

	if (map)
		return parse(g_mapped_file_get_contents(map), g_mapped_file_get_length(map),
			     layout);

	g_autoptr(GString) copy = io_read_at(AT_FDCWD, BTF_PATH, BTF_BYTES_MAX, NULL);
	return copy && parse(copy->str, copy->len, layout);
}
