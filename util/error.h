/* An error is an errno and a sentence that names the bad value and the way out. */
#pragma once
#include <errno.h>
#include <glib.h>
#include <stdbool.h>

#define PERFMNT_ERROR (perfmnt_error_quark())
GQuark perfmnt_error_quark(void);

/* Sets a PERFMNT_ERROR whose code is @errnum. Always returns false. */
bool fail(GError **error, int errnum, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* The same for the current errno, whose description follows the sentence after a colon. */
bool fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
