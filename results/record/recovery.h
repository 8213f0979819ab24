/* Repairs to the directory of a run that lost its writer, or never had one. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Drops from every table what follows the rows of iteration @last. */
bool recovery_cut_tables(int dir_fd, unsigned last, GError **error);
/* Creates `format`, `log` and the tables, where they are missing or were left empty. */
bool recovery_fill_gaps(int dir_fd, GError **error);
/* When the run last wrote anything, or else @fallback_us; as from g_get_real_time(). */
int64_t recovery_last_write_us(int dir_fd, int64_t fallback_us);
