/* The Prometheus text format, kept to what node_exporter's textfile collector accepts. */
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef struct exposition Exposition;

Exposition *exposition_new(void);
void exposition_free(Exposition *exposition);
/*
 * Adds a sample. @name and @help are ours, and a name that ends in _total is a counter's. Then
 * come each label's name and value, and a NULL. A value may be any bytes, or NULL for none. A
 * sample that is not finite is left out, and so is a second one with the same labels.
 */
void exposition_add(Exposition *exposition, const char *name, const char *help, double value,
		    ...) G_GNUC_NULL_TERMINATED;
/* The samples of one name stay together, after its HELP and TYPE. */
void exposition_render(const Exposition *exposition, GString *out);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Exposition, exposition_free)
