/* Runs the BPF program, as root, for a supervisor that has only its submitter's rights. */
#pragma once
#include "collectors/tenancy/bpf/viewer.h"

/* Answers the requests on the socket @fd until that closes, or *@over turns true. */
void broker_serve(int fd, Viewer viewer, bool *over);
