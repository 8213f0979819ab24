/* Finding the separate file that holds a stripped binary's symbols. Never over a network. */
#pragma once
#include <libelf.h>

/* For the binary @elf at @path below @root_fd. Looks there, then on the host. -1 if none. */
int debug_file_open(Elf *elf, int root_fd, const char *path);
