/* Stands for the BPF source in a build without libbpf or clang. */
#include "collectors/tenancy/source.h"
#include "util/error.h"

static void *refuse(Scene *scene G_GNUC_UNUSED, GError **error)
{
	fail(error, ENOTSUP, "this perfmnt was built without BPF, which needs libbpf and clang");
	return NULL;
}

const Source bpf_source = { .name = "bpf", .open = refuse };
