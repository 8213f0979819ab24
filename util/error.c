#include "util/error.h"

GQuark perfmnt_error_quark(void)
{
	return g_quark_from_static_string("perfmnt");
}

bool fail(GError **error, int errnum, const char *format, ...)
{
	va_list args;

	if (!error)
		return false;
	va_start(args, format);
	g_propagate_error(error, g_error_new_valist(PERFMNT_ERROR, errnum, format, args));
	va_end(args);
	return false;
}

bool fail_errno(GError **error, const char *format, ...)
{
	int errnum = errno;
	va_list args;

	va_start(args, format);
	g_autofree char *what = g_strdup_vprintf(format, args);
	va_end(args);
	return fail(error, errnum, "%s: %s", what, g_strerror(errnum));
}
