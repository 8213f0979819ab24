/*
 * A supervisor's use of the BPF program, in its own process or through a broker. All of its trees
 * share one program, which is loaded for the first and unloaded after the last.
 */
#pragma once
#include <glib.h>

#include "collectors/tenancy/bpf/protocol.h"

/* From now on, requests go to the broker on the socket @fd. */
void session_use_broker(int fd);
/* Whether there is a broker, or this process has the capabilities that loading takes. */
bool session_has_rights(void);

/*
 * A new tree's number, or -1 with a clause that says why not. @receive gets its messages, and those
 * about other work: during a request, or from the default GMainContext.
 */
int session_open_tree(bool attaches, BpfReceive *receive, void *data, GError **error);
void session_close_tree(unsigned tree);
/* Makes a BPF_REQUEST_WAITS_START. @receive gets the events, during BPF_REQUEST_WAITS_READ. */
bool session_start_waits(const BpfRequest *request, BpfReceive *receive, void *data,
			 GError **error);
void session_stop_waits(void);
/* Waits for the reply. @value may be NULL. The error is a clause. */
bool session_request(const BpfRequest *request, uint64_t *value, GError **error);
