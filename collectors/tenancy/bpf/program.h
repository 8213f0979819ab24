/*
 * The BPF program, loaded and attached, in a process that has the rights for it. No descriptor of
 * the program and no kernel address leaves this module.
 */
#pragma once
#include <glib.h>

#include "collectors/tenancy/bpf/protocol.h"
#include "collectors/tenancy/bpf/viewer.h"

typedef struct loaded_program BpfProgram;

/*
 * Nothing is loaded until that is requested. @receive gets all
 * but the replies: during a request, or from the default GMainContext.
 */
BpfProgram *program_new(Viewer viewer, BpfReceive *receive, void *data);
/* Accepts NULL. */
void program_free(BpfProgram *program);
/* Trusts nothing in @request. The error is a clause. */
bool program_handle(BpfProgram *program, const BpfRequest *request, uint64_t *value,
		    GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BpfProgram, program_free)
