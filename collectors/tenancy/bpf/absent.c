/* Stands for program.c in a build without libbpf or clang. */
#include "collectors/tenancy/bpf/program.h"

#include <errno.h>

#include "util/error.h"

BpfProgram *program_new(G_GNUC_UNUSED Viewer viewer, G_GNUC_UNUSED BpfReceive *receive,
			G_GNUC_UNUSED void *data)
{
	return NULL;
}

void program_free(G_GNUC_UNUSED BpfProgram *program)
{
}

bool program_handle(G_GNUC_UNUSED BpfProgram *program, G_GNUC_UNUSED const BpfRequest *request,
		    G_GNUC_UNUSED uint64_t *value, GError **error)
{
	return fail(error, ENOPKG,
		    "this perfmnt was built without BPF, which needs libbpf and clang");
}
