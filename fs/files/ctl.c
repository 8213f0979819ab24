/* The top-level `ctl`: one open is one spec. */
#include <errno.h>
#include <fcntl.h>

#include "fs/files/files.h"
#include "fs/jobs/submission.h"

typedef struct {
	GList link;
	Submission *submission;
	/* How much of the name has been read back. The file's offset counts the writes too. */
	size_t name_read;
} CtlHandle;

/* Of CtlHandle. */
static GQueue handles;

static int open_ctl(Call *call)
{
	g_autoptr(GError) error = NULL;

	call->file.direct_io = true;
	if ((call->file.flags & O_ACCMODE) == O_RDONLY)
		return 0;

	Submission *submission =
		submission_open(call->daemon, call->pid, call->uid, call->gid, &error);
	if (!submission)
		return error->code;

	CtlHandle *handle = g_new(CtlHandle, 1);
	*handle = (CtlHandle){ .link.data = handle, .submission = submission };
	g_queue_push_tail_link(&handles, &handle->link);
	call->file.fh = (uintptr_t)handle;
	return 0;
}

static int write_ctl(Call *call)
{
	Submission *submission = ((CtlHandle *)call_handle(call))->submission;

	if (!call->begun && !submission_busy(submission)) {
		if (submission_is_submitted(submission))
			return EINVAL;
		call->begun = true;
		submission_feed(submission, call->pid, call->uid, call->data, call->size);
	}
	if (submission_busy(submission))
		return call_wait(call, submission_busy(submission));
	return submission_errno(submission);
}

/* NULL once the spec has been checked as a whole, else where to wait. */
static Waiters *check_whole(Submission *submission)
{
	if (!submission_busy(submission))
		submission_check(submission);
	return submission_busy(submission);
}

/* Shells close copies of the descriptor before and between writes, so this only reports. */
static int flush_ctl(Call *call)
{
	const CtlHandle *handle = call_handle(call);
	Waiters *waiters = handle ? check_whole(handle->submission) : NULL;

	if (waiters)
		return call_wait(call, waiters);
	return handle ? submission_errno_if_ended(handle->submission) : 0;
}

static int read_ctl(Call *call)
{
	CtlHandle *handle = call_handle(call);
	Waiters *waiters = handle ? check_whole(handle->submission) : NULL;

	if (waiters)
		return call_wait(call, waiters);

	const char *name = handle ? submission_submit(handle->submission) : NULL;
	if (!name)
		return handle && submission_errno(handle->submission)
			       ? EINVAL
			       : call_reply_part(call, "", 0);

	g_autoptr(GString) line = g_string_append_c(g_string_new(name), '\n');
	call->offset = (off_t)handle->name_read;
	handle->name_read = MIN(line->len, handle->name_read + call->size);
	return call_reply_part(call, line->str, line->len);
}

static void release_ctl(Call *call)
{
	CtlHandle *handle = call_handle(call);

	if (!handle)
		return;
	submission_close(handle->submission);
	g_queue_unlink(&handles, &handle->link);
	g_free(handle);
}

/* A node for each user: the kernel locks it during a write, which a user can make last. */
int ctl_lookup(Call *call, Node **child)
{
	static const NodeType type = {
		.open = open_ctl,
		.read = read_ctl,
		.write = write_ctl,
		.flush = flush_ctl,
		.release = release_ctl,
	};

	*child = node_child(call->node, call->data, &type);
	if (!*child || (*child)->uid != call->uid) {
		*child = node_new(call->node, call->data, &type, S_IFREG | 0644);
		(*child)->uid = call->uid;
	}
	return 0;
}
