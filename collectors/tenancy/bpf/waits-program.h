/* The BPF program that records waits, loaded and attached, in a process with the rights for it. */
#pragma once
#include "collectors/tenancy/bpf/protocol.h"
#include "collectors/tenancy/bpf/viewer.h"

typedef struct waits_program WaitsProgram;

/* As BPF_REQUEST_WAITS_START asks. Trusts nothing in @request. NULL with a clause. */
WaitsProgram *waits_program_new(Viewer viewer, const BpfRequest *request, GError **error);
/* Accepts NULL. */
void waits_program_free(WaitsProgram *program);
/* Hands the events so far to @receive, and gives how many have been lost since the start. */
uint64_t waits_program_read(WaitsProgram *program, BpfReceive *receive, void *data);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WaitsProgram, waits_program_free)
