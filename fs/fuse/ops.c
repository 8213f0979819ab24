#include "fs/fuse/ops.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "fs/fuse/listing.h"
#include "fs/mount-point.h"
#include "util/clock.h"

static Call make_call(fuse_req_t req, fuse_ino_t id, const struct fuse_file_info *file)
{
	const struct fuse_ctx *asker = fuse_req_ctx(req);

	return (Call){
		.req = req,
		.daemon = fuse_req_userdata(req),
		.node = node_of_id(id),
		.uid = asker->uid,
		.gid = asker->gid,
		.pid = asker->pid,
		.arrived_ns = clock_now_ns(),
		.file = file ? *file : (struct fuse_file_info){ 0 },
	};
}

static void serve(Call call, int (*operation)(Call *call))
{
	call.serve = operation;
	call_serve(&call);
}

static Call with_data(Call call, const char *data, size_t size, off_t offset)
{
	call.data = data;
	call.size = size;
	call.offset = offset;
	return call;
}

static Call make_name_call(fuse_req_t req, fuse_ino_t dir, const char *name)
{
	return with_data(make_call(req, dir, NULL), name, strlen(name), 0);
}

/* For an operation whose reply carries nothing. */
static int acknowledge(Call *call, int result)
{
	if (result == 0)
		fuse_reply_err(call->req, 0);
	return result;
}

static int serve_lookup(Call *call)
{
	Attributes attributes;
	Node *child = NULL;
	int result = call->size > NAME_MAX ? ENAMETOOLONG : call->node->type->lookup(call, &child);

	if (result != 0)
		return result;
	node_ref(child);
	result = node_stat(call, child, &attributes);

	const struct fuse_entry_param entry = node_entry(child, &attributes);
	if (result != 0 || fuse_reply_entry(call->req, &entry) != 0)
		node_unref(child, 1);
	return result;
}

static void op_lookup(fuse_req_t req, fuse_ino_t dir, const char *name)
{
	serve(make_name_call(req, dir, name), serve_lookup);
}

static void op_forget(fuse_req_t req, fuse_ino_t id, uint64_t count)
{
	node_unref(node_of_id(id), count);
	fuse_reply_none(req);
}

static int serve_getattr(Call *call)
{
	Attributes attributes;
	int result = node_stat(call, call->node, &attributes);

	if (result == 0)
		fuse_reply_attr(call->req, &attributes.st, attributes.seconds);
	return result;
}

static void op_getattr(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
	serve(make_call(req, id, file), serve_getattr);
}

/* Programs truncate what they write, and some set its mode and times. None of that is kept. */
static void op_setattr(fuse_req_t req, fuse_ino_t id, G_GNUC_UNUSED struct stat *st,
		       G_GNUC_UNUSED int fields, struct fuse_file_info *file)
{
	if (node_of_id(id)->type->write)
		op_getattr(req, id, file);
	else
		fuse_reply_err(req, EPERM);
}

static int serve_readlink(Call *call)
{
	g_autofree char *target = NULL;
	int result = call->node->type->readlink(call, &target);

	if (result == 0)
		fuse_reply_readlink(call->req, target);
	return result;
}

static void op_readlink(fuse_req_t req, fuse_ino_t id)
{
	serve(make_call(req, id, NULL), serve_readlink);
}

static int serve_open(Call *call)
{
	const NodeType *type = call->node->type;
	bool writes = (call->file.flags & O_ACCMODE) != O_RDONLY || call->file.flags & O_TRUNC;

	if (writes && !type->write)
		return EACCES;

	int result = type->open ? type->open(call) : 0;
	call->node->opened |= result == 0;
#ifdef HAVE_FUSE_NOFLUSH
	/* Saves a request at each close. Before libfuse 3.11, serve_flush() answers it. */
	call->file.noflush = !type->flush;
#endif
	if (result == 0 && fuse_reply_open(call->req, &call->file) != 0 && type->release)
		type->release(call);
	return result;
}

static void op_open(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
	serve(make_call(req, id, file), serve_open);
}

static void op_read(fuse_req_t req, fuse_ino_t id, size_t size, off_t offset,
		    struct fuse_file_info *file)
{
	serve(with_data(make_call(req, id, file), NULL, size, offset), node_of_id(id)->type->read);
}

static int serve_write(Call *call)
{
	int result = call->node->type->write(call);

	if (result == 0)
		fuse_reply_write(call->req, call->size);
	return result;
}

static void op_write(fuse_req_t req, fuse_ino_t id, const char *bytes, size_t size, off_t offset,
		     struct fuse_file_info *file)
{
	serve(with_data(make_call(req, id, file), bytes, size, offset), serve_write);
}

static int serve_flush(Call *call)
{
	return acknowledge(call, call->node->type->flush ? call->node->type->flush(call) : 0);
}

static void op_flush(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
	serve(make_call(req, id, file), serve_flush);
}

static int serve_release(Call *call)
{
	if (call->node->type->release)
		call->node->type->release(call);
	return acknowledge(call, 0);
}

static void op_release(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
	serve(make_call(req, id, file), serve_release);
}

/* One ENOSYS would turn polling off for the whole mount. */
static void op_poll(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file,
		    struct fuse_pollhandle *handle)
{
	Call call = make_call(req, id, file);

	if (call.node->type->poll) {
		fuse_reply_poll(req,
				call.node->type->poll(&call, handle) ? POLLIN | POLLRDNORM : 0);
		return;
	}
	if (handle)
		fuse_pollhandle_destroy(handle);
	fuse_reply_poll(req, POLLIN | POLLRDNORM | POLLOUT | POLLWRNORM);
}

static int serve_listing(Call *call, bool with_nodes)
{
	g_autoptr(Listing) listing = listing_new(call, with_nodes);
	int result = call->node->type->list(call, listing);

	if (result == 0)
		listing_reply(listing);
	return result;
}

static int serve_readdir(Call *call)
{
	return serve_listing(call, false);
}

static void op_readdir(fuse_req_t req, fuse_ino_t id, size_t size, off_t offset,
		       struct fuse_file_info *file)
{
	serve(with_data(make_call(req, id, file), NULL, size, offset), serve_readdir);
}

static int serve_readdirplus(Call *call)
{
	return serve_listing(call, true);
}

static void op_readdirplus(fuse_req_t req, fuse_ino_t id, size_t size, off_t offset,
			   struct fuse_file_info *file)
{
	serve(with_data(make_call(req, id, file), NULL, size, offset), serve_readdirplus);
}

static void remove_name(fuse_req_t req, fuse_ino_t dir, const char *name, bool is_dir)
{
	Call call = make_name_call(req, dir, name);

	fuse_reply_err(req,
		       call.node->type->remove ? call.node->type->remove(&call, is_dir) : EPERM);
}

static void op_unlink(fuse_req_t req, fuse_ino_t dir, const char *name)
{
	remove_name(req, dir, name, false);
}

static void op_rmdir(fuse_req_t req, fuse_ino_t dir, const char *name)
{
	remove_name(req, dir, name, true);
}

/* Without these, the refusals would read "Function not implemented". */
static void op_mknod(fuse_req_t req, G_GNUC_UNUSED fuse_ino_t dir, G_GNUC_UNUSED const char *name,
		     G_GNUC_UNUSED mode_t mode, G_GNUC_UNUSED dev_t device)
{
	fuse_reply_err(req, EACCES);
}

static void op_mkdir(fuse_req_t req, fuse_ino_t dir, const char *name, mode_t mode)
{
	op_mknod(req, dir, name, mode, 0);
}

static void op_symlink(fuse_req_t req, G_GNUC_UNUSED const char *target, fuse_ino_t dir,
		       const char *name)
{
	op_mknod(req, dir, name, 0, 0);
}

static void op_rename(fuse_req_t req, G_GNUC_UNUSED fuse_ino_t old_dir,
		      G_GNUC_UNUSED const char *old_name, fuse_ino_t dir, const char *name,
		      G_GNUC_UNUSED unsigned flags)
{
	op_mknod(req, dir, name, 0, 0);
}

static void op_ioctl(fuse_req_t req, fuse_ino_t id, unsigned command, G_GNUC_UNUSED void *argument,
		     struct fuse_file_info *file, G_GNUC_UNUSED unsigned flags,
		     G_GNUC_UNUSED const void *input, G_GNUC_UNUSED size_t input_size,
		     G_GNUC_UNUSED size_t output_size)
{
	/* Never woken: the kernel ends these calls when the daemon has gone. */
	static Waiters unmounters;
	Call call = make_call(req, id, file);

	if (id != FUSE_ROOT_ID || command != MOUNT_IOCTL_QUIT) {
		fuse_reply_err(req, ENOTTY);
	} else if (call.uid != 0 && call.uid != geteuid()) {
		fuse_reply_err(req, EPERM);
	} else {
		call.daemon->stopping = true;
		call.interruptible = true;
		if (call_wait(&call, &unmounters) != CALL_WAITS)
			fuse_reply_err(req, EINTR);
	}
}

static void op_init(G_GNUC_UNUSED void *daemon, struct fuse_conn_info *connection)
{
	/*
	 * The release that submits a spec is a background request. With the usual 12 slots for
	 * those, the writer's next lookup could overtake it.
	 */
	connection->max_background = UINT16_MAX;
	connection->congestion_threshold = UINT16_MAX;
	/* Asynchronous reads are background requests too: readers of `wait` would use up slots. */
	connection->want &= ~FUSE_CAP_ASYNC_DIO;
}

const struct fuse_lowlevel_ops tree_ops = {
	.init = op_init,
	.lookup = op_lookup,
	.forget = op_forget,
	.getattr = op_getattr,
	.setattr = op_setattr,
	.readlink = op_readlink,
	.open = op_open,
	.read = op_read,
	.write = op_write,
	.flush = op_flush,
	.release = op_release,
	.poll = op_poll,
	.opendir = op_open,
	.readdir = op_readdir,
	.readdirplus = op_readdirplus,
	.unlink = op_unlink,
	.rmdir = op_rmdir,
	.mknod = op_mknod,
	.mkdir = op_mkdir,
	.symlink = op_symlink,
	.rename = op_rename,
	.ioctl = op_ioctl,
};
