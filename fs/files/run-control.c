/* A run's two files that are not listed, because an archiver must not open them: wait and ctl. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "fs/files/files.h"
#include "fs/jobs/job.h"

typedef struct {
	GList link;
	/* The kernel's latest, or NULL. */
	struct fuse_pollhandle *poll;
	Waiter waiter;
} WaitHandle;

/* Of WaitHandle. */
static GQueue handles;

unsigned run_wait_handles(void)
{
	return handles.length;
}

static int open_wait(Call *call)
{
	if (call->node->entry->gone)
		return ESTALE;

	WaitHandle *handle = g_new0(WaitHandle, 1);
	handle->link.data = handle;
	g_queue_push_tail_link(&handles, &handle->link);
	call->file.fh = (uintptr_t)handle;
	call->file.direct_io = true;
	return 0;
}

static int read_wait(Call *call)
{
	const RunEntry *entry = call->node->entry;

	call->interruptible = true;
	if (entry->job)
		return call->file.flags & O_NONBLOCK ? EAGAIN
						     : call_wait(call, job_waiters(entry->job));

	g_autofree char *line = g_strconcat(state_name(entry->state), "\n", NULL);
	return call_reply_part(call, line, strlen(line));
}

static void stop_polling(WaitHandle *handle)
{
	waiter_leave(&handle->waiter);
	g_clear_pointer(&handle->poll, fuse_pollhandle_destroy);
}

static void on_run_ended(void *data)
{
	WaitHandle *handle = data;

	fuse_lowlevel_notify_poll(handle->poll);
	stop_polling(handle);
}

static bool poll_wait(Call *call, struct fuse_pollhandle *poll)
{
	WaitHandle *handle = call_handle(call);
	Job *job = call->node->entry->job;

	if (poll) {
		stop_polling(handle);
		handle->poll = poll;
		if (job)
			waiters_add(job_waiters(job), &handle->waiter, on_run_ended, handle);
	}
	return !job;
}

static void release_wait(Call *call)
{
	WaitHandle *handle = call_handle(call);

	stop_polling(handle);
	g_queue_unlink(&handles, &handle->link);
	g_free(handle);
}

int run_wait_lookup(Call *call, Node **child)
{
	static const NodeType type = {
		.stat = stat_constant,
		.open = open_wait,
		.read = read_wait,
		.poll = poll_wait,
		.release = release_wait,
	};

	*child = node_ensure(call->node, call->data, &type, S_IFREG | 0644);
	return 0;
}

static int open_ctl(Call *call)
{
	call->file.direct_io = true;
	return call->node->entry->gone ? ESTALE : 0;
}

static int read_ctl(Call *call)
{
	return call_reply_part(call, "", 0);
}

/* A run that has ended takes either word, as a script cannot know that it has not. */
static int write_ctl(Call *call)
{
	const RunEntry *entry = call->node->entry;
	g_autofree char *word = g_strstrip(g_strndup(call->data, call->size));
	bool stops = g_ascii_strcasecmp(word, "stop") == 0;

	if (call->uid != 0 && call->uid != entry->uid)
		return EPERM;
	if (!*word)
		return 0;
	if (!stops && g_ascii_strcasecmp(word, "cancel") != 0)
		return EINVAL;
	if (entry->job)
		job_end(entry->job, stops ? END_STOP : END_CANCEL);
	return 0;
}

int run_ctl_lookup(Call *call, Node **child)
{
	static const NodeType type = {
		.stat = stat_constant,
		.open = open_ctl,
		.read = read_ctl,
		.write = write_ctl,
	};

	*child = node_ensure(call->node, call->data, &type, S_IFREG | 0644);
	return 0;
}
