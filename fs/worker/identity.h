/* Who a process is, and whether a run started for it would have more rights than it has. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
	uid_t uid;
	gid_t gid;
	/* Of gid_t: the supplementary groups, or NULL for none. */
	GArray *groups;
} Identity;

/* Of thread @tid, which asks as @uid and @gid. EPERM if it cannot be seen from here. */
bool identity_read(Identity *identity, pid_t tid, uid_t uid, gid_t gid, GError **error);
Identity identity_copy(const Identity *identity);
void identity_clear(Identity *identity);
bool identity_in_group(const Identity *identity, gid_t gid);

/* EPERM unless @tid is plainly @identity: not set-id, dumpable, and with the same ids. */
bool identity_check_process(const Identity *identity, pid_t tid, GError **error);
/* EPERM if @tid has other namespaces or another root than this process, or is more confined. */
bool identity_check_unconfined(const Identity *identity, pid_t tid, GError **error);
/* From two texts of /proc/PID/status: what confines @theirs more than @ours, or NULL. Static. */
const char *identity_extra_confinement(const char *theirs, const char *ours);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Identity, identity_clear)
