#include "fs/fuse/cache.h"

#include <linux/fuse.h>
#include <stddef.h>

/* FUSE_NOTIFY_PRUNE and its header, which libfuse 3.14 and older kernels' headers lack. */
#define NOTIFY_PRUNE 9

typedef struct {
	uint32_t count, padding;
	uint64_t spare;
} PruneHeader;

static struct fuse_session *connection;

void cache_attach(struct fuse_session *session)
{
	connection = session;
}

void cache_expire_attributes(fuse_ino_t id)
{
	fuse_lowlevel_notify_inval_inode(connection, id, -1, 0);
}

void cache_fill(fuse_ino_t id, const char *bytes, size_t size)
{
	struct fuse_bufvec content = FUSE_BUFVEC_INIT(size);

	content.buf[0].mem = (char *)bytes;
	if (size > 0)
		fuse_lowlevel_notify_store(connection, id, 0, &content, FUSE_BUF_NO_SPLICE);
}

bool cache_prune(const uint64_t *ids, uint32_t count)
{
	PruneHeader prune = { .count = count };
	struct fuse_out_header header = {
		.len = sizeof(header) + sizeof(prune) + count * sizeof(*ids),
		.error = NOTIFY_PRUNE,
	};
	const struct iovec parts[] = {
		{ &header, sizeof(header) },
		{ &prune, sizeof(prune) },
		{ (void *)ids, count * sizeof(*ids) },
	};

	return writev(fuse_session_fd(connection), parts, 3) >= 0;
}
