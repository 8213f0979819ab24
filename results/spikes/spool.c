#include "results/spikes/spool.h"

#include "util/error.h"
#include "util/io.h"

#define CHUNK_SIZE (256 << 10)

Spool spool_open(int dir_fd, const char *path)
{
	Spool spool = { .text = g_string_new(NULL), .path = path };

	spool.fd = io_create_at(dir_fd, path, &spool.error);
	return spool;
}

static void write_out(Spool *spool)
{
	if (!spool->error && !io_write_all(spool->fd, spool->text->str, spool->text->len))
		fail_errno(&spool->error, "cannot write %s", spool->path);
	g_string_truncate(spool->text, 0);
}

void spool_drain(Spool *spool)
{
	if (spool->text->len >= CHUNK_SIZE)
		write_out(spool);
}

bool spool_close(Spool *spool, GError **error)
{
	write_out(spool);
	g_string_free(spool->text, TRUE);
	close_if_open(&spool->fd);
	if (!spool->error)
		return true;
	g_propagate_error(error, spool->error);
	return false;
}
