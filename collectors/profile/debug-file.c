#include "collectors/profile/debug-file.h"

#include <elfutils/libdwelf.h>
#include <string.h>
#include <unistd.h>

#include "util/io.h"
#include "util/proc-view.h"

#define DEBUG_DIR "/usr/lib/debug"

/* What proves that a debug file is of this very build: a build id, or else the file's CRC-32. */
typedef struct {
	const unsigned char *id;
	ssize_t id_bytes;
	GElf_Word crc;
} Build;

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

static bool is_of_build(int fd, const Build *build)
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

static char *path_by_id(const Build *build)
{
	GString *path = g_string_new(DEBUG_DIR "/.build-id/");

	for (ssize_t i = 0; i < build->id_bytes; i++)
		g_string_append_printf(path, i == 1 ? "/%02x" : "%02x", build->id[i]);
	return g_string_free(g_string_append(path, ".debug"), FALSE);
}

int debug_file_open(Elf *elf, int root_fd, const char *path)
{
	const int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
	g_autoptr(GPtrArray) places = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *dir = g_path_get_dirname(path);
	Build build = { 0 };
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
