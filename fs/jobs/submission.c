#include "fs/jobs/submission.h"

#include <inttypes.h>
#include <string.h>

#include "fs/jobs/job.h"
#include "fs/jobs/keepers.h"
#include "util/error.h"

#define CHECKER_DEADLINE_SECONDS 10
/* The longest that a store's numbers get. */
#define WIDEST_NUMBER "9999999999"

typedef struct {
	GError *fault;
	char *name;
	unsigned name_line;
	CpuList cpus, claim;
	uint64_t iterations;
	uint32_t needs;
} CheckResult;

struct submission {
	GList link;
	DaemonState *daemon;
	User *user;
	Identity identity;
	/* What was wrong with the opener. It counts only if something is written. */
	GError *opener_fault;
	GString *spec;

	Worker *checker;
	GVariant *origin;
	bool busy;
	Waiters waiters;
	/* The checker's latest answer, and whether that is on the whole spec. */
	CheckResult result;
	bool whole;

	char *reserved_name, *run_name;
	int errnum;
	bool closed;
};

/* Of Submission. Their reserved names count as taken. */
static GQueue submissions;

static void result_clear(CheckResult *result)
{
	g_clear_error(&result->fault);
	g_clear_pointer(&result->name, g_free);
}

static void release_checker_and_name(Submission *submission)
{
	g_clear_pointer(&submission->checker, worker_dismiss);
	g_clear_pointer(&submission->reserved_name, g_free);
}

static void refuse(Submission *submission, const GError *fault)
{
	submission->errnum = fault->code;
	user_set_last(submission->daemon, submission->user, NULL, fault->message);
	release_checker_and_name(submission);
}

static bool name_is_taken(const Submission *submission, const char *name)
{
	Catalog *catalog = submission->daemon->catalog;
	const RunEntry *entry = catalog_find(catalog, name);

	for (const GList *link = submissions.head; link; link = link->next) {
		const Submission *other = link->data;

		if (other != submission && g_strcmp0(other->reserved_name, name) == 0)
			return true;
	}
	return (entry && entry->job) || store_has(catalog->store, name);
}

static char *fill_in(const char *pattern, const char *number)
{
	GString *name = g_string_new(pattern);

	g_string_replace(name, "{n}", number, 0);
	return g_string_free(name, FALSE);
}

static bool check_name(const Submission *submission, GError **error)
{
	const CheckResult *result = &submission->result;
	g_autofree char *widest = fill_in(result->name, WIDEST_NUMBER);

	if (!store_name_is_valid(widest))
		return fail(error, EINVAL,
			    "line %u: the name does not fit a directory; use up to 200 letters, "
			    "digits, \".\", \"_\" and \"-\"",
			    result->name_line);
	if (g_str_equal(widest, result->name) && name_is_taken(submission, widest))
		return fail(error, EEXIST,
			    "line %u: the name \"%s\" is taken; choose another, number it as "
			    "\"%s-{n}\", or remove the old run with rm -r",
			    result->name_line, widest, widest);
	return true;
}

static bool check_result(const Submission *submission, GError **error)
{
	const GError *fault = submission->result.fault;

	/* The name's line comes before the fault's, so its error is reported first. */
	if (!check_name(submission, error))
		return false;
	return !fault || fail(error, fault->code, "%s", fault->message);
}

static void read_result(CheckResult *result, GVariant *body)
{
	const char *message, *name, *cpus, *claim;
	int errnum;

	result_clear(result);
	g_variant_get(body, "(i^&ay^&ayu^&ay^&aytu)", &errnum, &message, &name, &result->name_line,
		      &cpus, &claim, &result->iterations, &result->needs);
	result->name = g_strndup(*name ? name : "{n}", NAME_MAX + 1);
	if (errnum != 0) {
		g_autofree char *sentence = worker_sentence(message);

		/* Others, such as ENOSYS, would mean something to the kernel. */
		fail(&result->fault, errnum == EFBIG || errnum == EPERM ? errnum : EINVAL, "%s",
		     sentence);
	} else if (!cpu_list_parse(&result->cpus, cpus, NULL) ||
		   !cpu_list_parse(&result->claim, claim, NULL)) {
		fail(&result->fault, EIO, "the spec's checker gave no list of CPUs");
	}
}

static void on_answered(Submission *submission)
{
	submission->busy = false;
	if (submission->closed)
		submission_close(submission);
	else
		waiters_wake(&submission->waiters);
}

static void on_message(void *data, WireKind kind, GVariant *body)
{
	Submission *submission = data;
	g_autoptr(GError) error = NULL;

	if (kind == WIRE_ORIGIN && submission->busy) {
		g_clear_pointer(&submission->origin, g_variant_unref);
		submission->origin = g_variant_ref(body);
	}
	if (kind != WIRE_CHECKED || !submission->busy)
		return;

	worker_set_deadline(submission->checker, 0);
	read_result(&submission->result, body);
	if (!submission->origin && !submission->result.fault)
		fail(&submission->result.fault, EIO, "the spec's checker did not see the writer");
	if (!submission->whole && !check_result(submission, &error))
		refuse(submission, error);
	else if (!submission->whole && !submission->reserved_name &&
		 store_name_is_valid(submission->result.name))
		submission->reserved_name = g_strdup(submission->result.name);
	on_answered(submission);
}

static void on_gone(void *data, const char *how)
{
	Submission *submission = data;
	g_autoptr(GError) error = NULL;

	submission->checker = NULL;
	fail(&error, EIO, "the spec's checker %s; submit it again", how);
	refuse(submission, error);
	on_answered(submission);
}

static void ask(Submission *submission, WireKind kind, GVariant *body)
{
	submission->busy = true;
	submission->whole = kind == WIRE_CHECK;
	worker_send(submission->checker, kind, body);
	worker_set_deadline(submission->checker, CHECKER_DEADLINE_SECONDS);
}

static bool admit(const DaemonState *daemon, const User *user, const Identity *identity,
		  GError **error)
{
	if (user->handles >= SUBMISSIONS_MAX)
		return fail(error, EMFILE,
			    "the limit of %d open ctl handles a user is reached; close some",
			    SUBMISSIONS_MAX);
	return daemon_check_writer(daemon, identity, error);
}

Submission *submission_open(DaemonState *daemon, pid_t tid, uid_t uid, gid_t gid, GError **error)
{
	User *user = daemon_user(daemon, uid);
	g_auto(Identity) identity = { 0 };
	g_autoptr(GError) refusal = NULL;

	if (!identity_read(&identity, tid, uid, gid, &refusal) ||
	    !admit(daemon, user, &identity, &refusal)) {
		user_set_last(daemon, user, NULL, refusal->message);
		g_propagate_error(error, g_steal_pointer(&refusal));
		return NULL;
	}

	Submission *submission = g_new(Submission, 1);
	*submission = (Submission){
		.link.data = submission,
		.daemon = daemon,
		.user = user,
		.identity = identity_copy(&identity),
		.spec = g_string_new(NULL),
	};
	daemon_check_process(daemon, &identity, tid, &submission->opener_fault);
	user->handles++;
	g_queue_push_tail_link(&submissions, &submission->link);
	return submission;
}

Waiters *submission_busy(Submission *submission)
{
	return submission->busy ? &submission->waiters : NULL;
}

static bool check_writer(const Submission *submission, pid_t tid, uid_t uid, GError **error)
{
	const GError *fault = submission->opener_fault;

	if (fault)
		return fail(error, fault->code, "%s", fault->message);
	/* For a request that the kernel sent on a process's behalf, @tid may be another by now. */
	if (!daemon_check_process(submission->daemon, &submission->identity, tid, error))
		return false;
	return uid == submission->identity.uid ||
	       fail(error, EPERM, "the writer is not the user who opened ctl");
}

static bool start_checker(Submission *submission, pid_t tid, GError **error)
{
	static const WorkerEvents events = { on_message, on_gone };
	g_autofree char *allowed = cpu_list_format(&submission->daemon->allowed);

	if (!store_check_path(submission->daemon->catalog->store, error) ||
	    !job_check_limits(submission->user, NULL, error))
		return false;
	submission->checker =
		worker_start("check", &submission->identity, NULL, &events, submission, error);
	if (submission->checker)
		worker_send(submission->checker, WIRE_WRITER,
			    g_variant_new("(i^ay)", tid, allowed));
	return submission->checker != NULL;
}

static bool check_size(const Submission *submission, GError **error)
{
	/* The checker refuses it sooner, and names the line, unless it has been tampered with. */
	return submission->spec->len <= SPEC_BYTES_MAX ||
	       fail(error, EFBIG, "the spec is larger than the limit of %d bytes", SPEC_BYTES_MAX);
}

void submission_feed(Submission *submission, pid_t tid, uid_t uid, const char *bytes, size_t size)
{
	g_autoptr(GError) error = NULL;

	if (submission->errnum || size == 0)
		return;
	if (!check_writer(submission, tid, uid, &error) || !check_size(submission, &error) ||
	    (!submission->checker && !start_checker(submission, tid, &error))) {
		refuse(submission, error);
		return;
	}
	g_string_append_len(submission->spec, bytes, size);
	ask(submission, WIRE_FEED, wire_bytes(bytes, size));
}

int submission_errno(const Submission *submission)
{
	return submission->errnum;
}

/* There is a checker from the first byte until the spec is refused or submitted. */
void submission_check(Submission *submission)
{
	if (submission->checker && !submission->whole)
		ask(submission, WIRE_CHECK, g_variant_new("()"));
}

static bool check_whole(const Submission *submission, JobRequest *request, GError **error)
{
	const CheckResult *result = &submission->result;

	*request = (JobRequest){
		.identity = &submission->identity,
		.name = result->name,
		.spec = submission->spec,
		.origin = submission->origin,
		.cpus = result->cpus,
		.claim = result->claim,
		.iterations = result->iterations,
		.needs_keeper = result->needs,
	};
	if (submission->daemon->stopping)
		return fail(error, ESHUTDOWN, "perfmnt is being unmounted");
	return store_check_path(submission->daemon->catalog->store, error) &&
	       check_result(submission, error) && check_size(submission, error) &&
	       keepers_check(submission->daemon, submission->identity.uid, result->needs, error) &&
	       job_check_limits(submission->user, request, error);
}

int submission_errno_if_ended(Submission *submission)
{
	g_autoptr(GError) error = NULL;
	JobRequest request;

	if (!submission->checker)
		return submission->errnum;
	return check_whole(submission, &request, &error) ? 0 : error->code;
}

static char *choose_name(const Submission *submission, GError **error)
{
	const char *pattern = submission->result.name;

	if (!strstr(pattern, "{n}"))
		return g_strdup(pattern);
	for (;;) {
		uint64_t number = store_take_number(submission->daemon->catalog->store, error);
		g_autofree char *digits = g_strdup_printf("%" PRIu64, number);
		g_autofree char *name = fill_in(pattern, digits);

		if (number == 0)
			return NULL;
		if (!name_is_taken(submission, name))
			return g_steal_pointer(&name);
	}
}

const char *submission_submit(Submission *submission)
{
	g_autoptr(GError) error = NULL;
	JobRequest request;

	if (!submission->checker)
		return submission->run_name;

	g_autofree char *name =
		check_whole(submission, &request, &error) ? choose_name(submission, &error) : NULL;
	RunEntry *entry = name ? job_submit(submission->daemon, &request, name, &error) : NULL;
	if (!entry) {
		refuse(submission, error);
		return NULL;
	}
	user_set_last(submission->daemon, submission->user, entry, NULL);
	release_checker_and_name(submission);
	submission->run_name = g_steal_pointer(&name);
	return submission->run_name;
}

bool submission_is_submitted(const Submission *submission)
{
	return submission->run_name != NULL;
}

/* The flush before a release has had the spec checked, or else on_answered() calls this again. */
void submission_close(Submission *submission)
{
	submission->closed = true;
	if (!submission->busy)
		submission_check(submission);
	if (submission->busy)
		return;
	submission_submit(submission);

	g_queue_unlink(&submissions, &submission->link);
	submission->user->handles--;
	result_clear(&submission->result);
	identity_clear(&submission->identity);
	g_clear_error(&submission->opener_fault);
	g_clear_pointer(&submission->origin, g_variant_unref);
	g_string_free(submission->spec, TRUE);
	g_free(submission->run_name);
	g_free(submission);
}
