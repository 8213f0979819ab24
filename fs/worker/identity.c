/*
 * Nothing here reads a process's memory, or follows a link of its own into a file system: either
 * could wait for a request that this very daemon has yet to answer.
 */
#include "fs/worker/identity.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/error.h"
#include "util/io.h"
#include "util/proc.h"

static char *read_status(pid_t tid, GError **error)
{
	char *status = tid > 0 ? io_read_value("/proc/%d/status", tid) : NULL;

	if (!status)
		fail(error, EPERM,
		     "the writer is not in the daemon's /proc; write from its pid namespace, or "
		     "use perfmnt run");
	return status;
}

/* The numbers on the line @key, as gid_t, which is also the size of a uid_t. */
static GArray *parse_ids(const char *status, const char *key)
{
	g_autofree char *line = proc_status_field(status, key);
	GArray *ids = g_array_new(FALSE, FALSE, sizeof(gid_t));

	for (char *next = line, *end; next; next = end) {
		gid_t id = strtoul(next, &end, 10);

		if (end == next)
			break;
		g_array_append_val(ids, id);
	}
	return ids;
}

bool identity_read(Identity *identity, pid_t tid, uid_t uid, gid_t gid, GError **error)
{
	g_autofree char *status = read_status(tid, error);

	*identity = (Identity){ uid, gid, status ? parse_ids(status, "Groups") : NULL };
	return status != NULL;
}

Identity identity_copy(const Identity *identity)
{
	return (Identity){ identity->uid, identity->gid,
			   identity->groups ? g_array_ref(identity->groups) : NULL };
}

void identity_clear(Identity *identity)
{
	g_clear_pointer(&identity->groups, g_array_unref);
}

bool identity_in_group(const Identity *identity, gid_t gid)
{
	for (unsigned i = 0; identity->groups && i < identity->groups->len; i++)
		if (g_array_index(identity->groups, gid_t, i) == gid)
			return true;
	return identity->gid == gid;
}

/* Whether the real, effective, saved and file system ids are one, which goes to @id. */
static bool sole_id(const char *status, const char *key, gid_t *id)
{
	g_autoptr(GArray) ids = parse_ids(status, key);

	for (unsigned i = 0; i < ids->len; i++) {
		*id = g_array_index(ids, gid_t, i);
		if (*id != g_array_index(ids, gid_t, 0))
			return false;
	}
	return ids->len == 4;
}

static bool same_groups(const Identity *identity, const char *status)
{
	g_autoptr(GArray) groups = parse_ids(status, "Groups");
	const GArray *known = identity->groups;

	return known && known->len == groups->len &&
	       (known->len == 0 ||
		memcmp(known->data, groups->data, known->len * sizeof(gid_t)) == 0);
}

bool identity_check_process(const Identity *identity, pid_t tid, GError **error)
{
	g_autofree char *status = read_status(tid, error);
	g_autofree char *path = g_strdup_printf("/proc/%d/status", tid);
	gid_t uid = 0, gid = 0;
	struct stat st;

	if (!status)
		return false;
	if (!sole_id(status, "Uid", &uid) || !sole_id(status, "Gid", &gid))
		return fail(error, EPERM, "the writer is set-id; write with an ordinary program");
	if (uid != identity->uid || gid != identity->gid || !same_groups(identity, status))
		return fail(error, EPERM,
			    "the writer's user or groups differ from those that opened ctl; open "
			    "and write it as one user");
	/* The kernel gives the files of a process that is not dumpable to root. */
	if (stat(path, &st) < 0 || st.st_uid != uid)
		return fail(error, EPERM,
			    "the writer is not dumpable; write with an ordinary program");
	return true;
}

static uint64_t number_field(const char *status, const char *key, unsigned base)
{
	g_autofree char *value = proc_status_field(status, key);

	return value ? g_ascii_strtoull(value, NULL, base) : 0;
}

static bool has_more(const char *theirs, const char *ours, const char *key)
{
	return number_field(theirs, key, 10) > number_field(ours, key, 10);
}

static bool lacks_bits(const char *theirs, const char *ours, const char *key)
{
	return number_field(ours, key, 16) & ~number_field(theirs, key, 16);
}

const char *identity_extra_confinement(const char *theirs, const char *ours)
{
	if (has_more(theirs, ours, "Seccomp") || has_more(theirs, ours, "Seccomp_filters"))
		return "a seccomp filter";
	/* Landlock shows nowhere, but it needs this. */
	if (has_more(theirs, ours, "NoNewPrivs"))
		return "no_new_privs set";
	/* Root's run would get every capability back. */
	if (lacks_bits(theirs, ours, "CapBnd") ||
	    (number_field(theirs, "Uid", 10) == 0 && lacks_bits(theirs, ours, "CapEff")))
		return "fewer capabilities";
	return NULL;
}

/* Root in a container often lacks CAP_SYS_PTRACE, and may then look only as the process's user. */
static char *read_their_link(const Identity *identity, const char *path)
{
	char *target = g_file_read_link(path, NULL);

	if (!target && geteuid() == 0) {
		setfsgid(identity->gid);
		setfsuid(identity->uid);
		target = g_file_read_link(path, NULL);
		setfsuid(0);
		setfsgid(getegid());
	}
	return target;
}

static bool same_link(const Identity *identity, pid_t tid, const char *name)
{
	g_autofree char *their_path = g_strdup_printf("/proc/%d/%s", tid, name);
	g_autofree char *our_path = g_strconcat("/proc/self/", name, NULL);
	g_autofree char *theirs = read_their_link(identity, their_path);
	g_autofree char *ours = g_file_read_link(our_path, NULL);

	return g_strcmp0(theirs, ours) == 0;
}

static bool has_other_label(pid_t tid)
{
	g_autofree char *theirs = io_read_value("/proc/%d/attr/current", tid);
	g_autofree char *ours = io_read_value("/proc/self/attr/current");

	/* The first is AppArmor's word, and the second SELinux's. */
	return g_strcmp0(theirs, ours) != 0 &&
	       !(theirs &&
		 (g_str_equal(theirs, "unconfined") || g_str_has_suffix(theirs, " (unconfined)") ||
		  strstr(theirs, ":unconfined_t:")));
}

static const char *find_confinement(const Identity *identity, pid_t tid, const char *status)
{
	static const struct {
		const char *link, *difference;
	} places[] = {
		{ "ns/user", "another user namespace" }, { "ns/pid", "another pid namespace" },
		{ "ns/mnt", "another mount namespace" }, { "ns/net", "another network namespace" },
		{ "root", "another root directory" },
	};
	g_autofree char *ours = io_read_value("/proc/self/status");

	for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
		if (!same_link(identity, tid, places[i].link))
			return places[i].difference;
	if (has_other_label(tid))
		return "another security label";
	return ours ? identity_extra_confinement(status, ours) : "limits that cannot be compared";
}

bool identity_check_unconfined(const Identity *identity, pid_t tid, GError **error)
{
	g_autofree char *status = read_status(tid, error);

	if (!status)
		return false;

	const char *difference = find_confinement(identity, tid, status);
	return !difference ||
	       fail(error, EPERM,
		    "unlike the daemon, the writer has %s, so its run would start outside its "
		    "sandbox; use perfmnt run, or set \"confined = yes\" under [access] in "
		    "perfmnt.conf",
		    difference);
}
