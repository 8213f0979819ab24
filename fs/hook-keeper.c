#include "fs/hook-keeper.h"

#include <sys/socket.h>
#include <unistd.h>

#include "util/background.h"
#include "util/io.h"
#include "util/parcel.h"

#define KEPT_MS 500

static Parcel kept;
static unsigned expiry_source;

static void *detach(void *data)
{
	g_autofree Parcel *hook = data;

	parcel_clear(hook);
	return NULL;
}

/* On a thread, as detaching blocks while another program is attached. */
static void let_go(void)
{
	g_clear_handle_id(&expiry_source, g_source_remove);
	if (kept.count > 0)
		g_thread_unref(background_start("detach", detach, g_memdup2(&kept, sizeof(kept))));
	kept.count = 0;
}

int hook_keeper_lend(uid_t uid, int *ours)
{
	int ends[2] = { -1, -1 };

	if (uid == geteuid() && socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0)
		parcel_send(&kept, ends[0]);
	let_go();
	*ours = ends[0];
	return ends[1];
}

void hook_keeper_collect(int *ours)
{
	if (*ours < 0)
		return;
	let_go();
	kept = parcel_receive(*ours);
	close_if_open(ours);
}

static gboolean on_expiry(G_GNUC_UNUSED void *data)
{
	expiry_source = 0;
	let_go();
	return G_SOURCE_REMOVE;
}

void hook_keeper_expire(bool measured)
{
	if (measured)
		let_go();
	else if (kept.count > 0 && !expiry_source)
		expiry_source = g_timeout_add(KEPT_MS, on_expiry, NULL);
}
