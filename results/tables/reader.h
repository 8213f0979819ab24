/*
 * Reads a stored table a row at a time, trusting nothing in it. The first fault is kept, with its
 * file and line: from then on there are no more rows. Columns are found by their names.
 */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

#include "results/tables/columns.h"

typedef struct table_reader TableReader;

/* Never NULL: a file that cannot be read is a fault. Unknown columns are ignored. */
TableReader *table_reader_open(int dir_fd, const Table *table);
/* Accepts NULL. */
void table_reader_free(TableReader *reader);
/* False, with @error, after a fault. */
bool table_reader_check(const TableReader *reader, GError **error);
/* Records a fault of the current row. Always returns false. */
bool table_reader_fail(TableReader *reader, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Fills in @row. False at the end. A last line that lacks its newline is not a row. */
bool table_reader_next(TableReader *reader, void *row);
/* The same, but it stays before a row of an iteration later than @number. */
bool table_reader_next_of(TableReader *reader, unsigned number, void *row);
/* The iteration of the row that was read last. */
unsigned table_reader_iteration(const TableReader *reader);
/* Goes to the first row of iteration @number or a later one, by bisection. */
void table_reader_seek(TableReader *reader, unsigned number);
/* Where the next row starts. */
off_t table_reader_offset(const TableReader *reader);
/* The file's size when it was opened. Nothing after that is read. */
off_t table_reader_size(const TableReader *reader);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TableReader, table_reader_free)
