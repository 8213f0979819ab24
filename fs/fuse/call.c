#include <errno.h>
#include <string.h>

#include "fs/fuse/node.h"

static void call_free(Call *call)
{
	g_free((char *)call->data);
	g_free(call);
}

static void on_woken(void *data)
{
	Call *call = data;

	if (call->interruptible)
		fuse_req_interrupt_func(call->req, NULL, NULL);
	call_serve(call);
}

static void on_interrupt(fuse_req_t req, void *data)
{
	Call *call = data;

	waiter_leave(&call->waiter);
	fuse_reply_err(req, EINTR);
	call_free(call);
}

/* A call starts on the stack, and its data in the buffer that the next request is read into. */
static Call *copy_call(const Call *call)
{
	Call *copy = g_memdup2(call, sizeof(*call));

	if (call->data)
		copy->data = memcpy(g_malloc0(call->size + 1), call->data, call->size);
	copy->copied = true;
	return copy;
}

int call_wait(Call *call, Waiters *waiters)
{
	/* libfuse would call on_interrupt() at once, and then touch the request that it has freed.
	 */
	if (call->interruptible && fuse_req_interrupted(call->req))
		return EINTR;
	if (!call->copied)
		call = copy_call(call);
	waiters_add(waiters, &call->waiter, on_woken, call);
	if (call->interruptible)
		fuse_req_interrupt_func(call->req, on_interrupt, call);
	return CALL_WAITS;
}

void call_serve(Call *call)
{
	int result = call->serve(call);

	if (result > 0)
		fuse_reply_err(call->req, result);
	if (result != CALL_WAITS && call->copied)
		call_free(call);
}

int call_reply_part(Call *call, const char *bytes, size_t size)
{
	size_t start = MIN((uint64_t)call->offset, size);

	fuse_reply_buf(call->req, start < size ? bytes + start : NULL,
		       MIN(call->size, size - start));
	return 0;
}
