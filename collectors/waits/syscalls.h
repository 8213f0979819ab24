/* What a thread that blocks in a system call waits for. */
#pragma once
#include "collectors/tenancy/bpf/waits-shared.h"

/* For this architecture's own calls. A 32-bit program numbers them differently. */
enum wait_reason syscall_wait_reason(long number);
