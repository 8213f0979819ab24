/* Asks, without ever blocking, whether a port accepts connections or a URL answers with 2xx. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct probe Probe;

/* Whether probe_new_url() understands @url. Resolves no name. */
bool endpoint_check_url(const char *url, GError **error);
/* The port of the first http:// or https:// URL in @command, if its host is this one. Else 0. */
unsigned endpoint_local_port(const char *command);

/* Of both loopback addresses. */
Probe *probe_new_port(unsigned port);
/* Resolves the host, which may block. NULL on error. */
Probe *probe_new_url(const char *url, GError **error);
/* Accepts NULL. */
void probe_free(Probe *probe);

/* Takes the question as far as it can go at once. After a no, a later call asks again. */
bool probe_poll(Probe *probe);
/* Why the answer has not been yes, as in "status 404". Borrowed until the next call. */
const char *probe_obstacle(const Probe *probe);
/* Whether anything accepts connections there now. Waits for up to a tenth of a second. */
bool probe_is_listening(const Probe *probe);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Probe, probe_free)
