#include "collectors/profile/demangle.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

/* Keeps libiberty from declaring a basename() of its own. */
#define HAVE_DECL_BASENAME 1
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

char *demangle_symbol(const char *symbol)
{
	/* A version may follow, as in memcpy@@GLIBC_2.14. */
	g_autofree char *bare = g_strndup(symbol, strcspn(symbol, "@"));
	/* Rust comes first, because its older scheme is also valid for C++. */
	char *plain = rust_demangle(bare, DMGL_NO_OPTS);

	if (!plain)
		plain = cplus_demangle_v3(bare, DMGL_NO_OPTS);

	char *name = g_strdup(plain ? plain : bare);
	free(plain);
	return name;
}
