/* {port} */
#pragma once
#include <glib.h>

/* A TCP port that is free on every address, and that the previous call did not give. Or 0. */
unsigned port_find_free(GError **error);
