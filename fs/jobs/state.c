#include "fs/jobs/state.h"

#include <pwd.h>

#include "util/error.h"

User *daemon_user(DaemonState *daemon, uid_t uid)
{
	User *user = g_hash_table_lookup(daemon->users, GUINT_TO_POINTER(uid));

	if (!user) {
		user = g_new0(User, 1);
		user->uid = uid;
		g_hash_table_insert(daemon->users, GUINT_TO_POINTER(uid), user);
	}
	return user;
}

bool daemon_check_writer(const DaemonState *daemon, const Identity *identity, GError **error)
{
	gid_t writers = daemon->shared ? daemon->config->writers : NO_GROUP;

	if (identity->uid == 0 || identity->uid == daemon->served_uid)
		return true;
	if (writers == NO_GROUP)
		return fail(error, EACCES,
			    "user %u may not submit runs here; name a group as \"writers\" under "
			    "[access] in perfmnt.conf, or use perfmnt run",
			    identity->uid);
	return identity_in_group(identity, writers) ||
	       fail(error, EACCES,
		    "user %u may not submit runs here; join group %u, the \"writers\" of "
		    "perfmnt.conf, or use perfmnt run",
		    identity->uid, writers);
}

bool daemon_check_process(const DaemonState *daemon, const Identity *identity, pid_t tid,
			  GError **error)
{
	return identity_check_process(identity, tid, error) &&
	       (daemon->config->confined || identity_check_unconfined(identity, tid, error));
}

const char *user_name(User *user)
{
	if (!user->name) {
		const struct passwd *account = getpwuid(user->uid);

		user->name =
			account ? g_strdup(account->pw_name) : g_strdup_printf("%u", user->uid);
	}
	return user->name;
}

static RunEntry *find_latest_run(Catalog *catalog, uid_t uid)
{
	RunEntry *latest = NULL;

	catalog_foreach(entry, catalog) {
		if (entry->uid == uid && !entry->removing &&
		    (!latest || catalog_details(catalog, entry)->submitted_unix_us >=
					catalog_details(catalog, latest)->submitted_unix_us))
			latest = entry;
	}
	return latest;
}

RunEntry *user_last_run(DaemonState *daemon, User *user)
{
	if (!user->last_known) {
		RunEntry *latest = find_latest_run(daemon->catalog, user->uid);

		user->last = latest ? run_entry_ref(latest) : NULL;
		user->last_known = true;
	}
	return user->last && !user->last->gone ? user->last : NULL;
}

void user_set_last(DaemonState *daemon, User *user, RunEntry *entry, const char *refusal)
{
	run_entry_unref(user->last);
	user->last = entry ? run_entry_ref(entry) : NULL;
	user->last_known = true;
	if (user->refusal) {
		g_free(user->earlier_refusal);
		user->earlier_refusal = user->refusal;
	}
	user->refusal = g_strdup(refusal);
	daemon->catalog->generation++;
}
