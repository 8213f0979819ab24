/* Programs and libraries: opened when they are mapped, and read when they are first sampled. */
#pragma once
#include <elfutils/libdw.h>
#include <stdbool.h>

#include "collectors/profile/program.h"
#include "results/flame/frame.h"

typedef struct binaries Binaries;
typedef struct binary Binary;

/* Executable memory, as the kernel reports it. */
typedef struct {
	pid_t pid;
	uint64_t start, end, offset;
	uint64_t device, inode;
	const char *path;
	/* When it was mapped; 0 if that is not known. */
	int64_t mapped_unix_ns;
} MappedFile;

Binaries *binaries_new(void);
void binaries_free(Binaries *binaries);
/* Borrowed. If that very file cannot be had any more, it has no symbols rather than another's. */
Binary *binaries_get(Binaries *binaries, const MappedFile *file, Root *root);

/* Without its directory. */
const char *binary_name(const Binary *binary);
/* The function at @offset in the file, or else "[its name]". */
const Frame *binary_find(Binary *binary, uint64_t offset);
/* How to reach the caller from there, or NULL. Valid until the next call. */
Dwarf_Frame *binary_unwind_rule(Binary *binary, uint64_t offset);
