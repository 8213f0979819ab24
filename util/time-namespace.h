/*
 * BPF and perf give instants on the kernel's own monotonic clock. In a time namespace, a process's
 * monotonic clock is offset from that.
 */
#pragma once
#include <stdint.h>

uint64_t time_namespace_from_kernel(uint64_t kernel_ns);
uint64_t time_namespace_to_kernel(uint64_t own_ns);
