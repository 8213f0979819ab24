/* Exact numbers for files, written without printf where that is possible. */
#pragma once
#include <glib.h>
#include <stdint.h>

/* NA for NOT_MEASURED. */
void numbers_append_count(GString *out, uint64_t count);
/* Text that reads back as the same double; NA unless it is finite. */
void numbers_append_real(GString *out, double value);
/* The same, with null for NA. */
void numbers_append_json(GString *out, double value);
