/*
 * Finds the few fields that the program reads in the running kernel's BTF. libbpf's relocations do
 * the same, but copy and search all of its types several times, which takes as long as all the rest
 * of a short run.
 */
#pragma once
#include <stdbool.h>

#include "collectors/bpf/shared.h"

/* False if the kernel has no BTF, or lacks one of the fields. */
bool layout_of_kernel(struct layout *layout);
