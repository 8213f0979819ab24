/* `index`: a line for each run. Others may read it, so it holds only checked names and numbers. */
#include "fs/files/files.h"
#include "fs/jobs/job.h"
#include "fs/store/fields.h"
#include "results/render/numbers.h"
#include "util/text.h"
#include "util/units.h"

Waiters *index_refresh_views(const Call *call)
{
	Waiters *first = NULL;

	/* All are asked before any is waited for. */
	for (const GList *link = call->daemon->jobs.head; link; link = link->next) {
		Waiters *waiters = job_refresh(link->data, GROUP_VIEWS, call->arrived_ns);

		first = first ? first : waiters;
	}
	return first;
}

static void append_count(GString *out, uint64_t count)
{
	g_string_append_c(out, '\t');
	numbers_append_count(out, count);
}

static void append_time(GString *out, int64_t unix_us)
{
	g_string_append_c(out, '\t');
	g_string_append(out, unix_us ? units_timestamp(unix_us).text : "NA");
}

static void append_run(DaemonState *daemon, RunEntry *entry, GString *out)
{
	RunState state = run_entry_state(daemon, entry);
	RunDetails details = *catalog_details(daemon->catalog, entry);

	if (entry->job && state == STATE_RUNNING) {
		g_autoptr(GArray) progress = fields_parse(
			file_map_text(job_live(entry->job, GROUP_VIEWS)->files, "progress"));

		details.done = field_count(progress, "done");
		details.planned = field_count(progress, "planned");
	}
	g_string_append_printf(out, "%s\t%s\t", entry->name, state_name(state));
	text_append_cell(out, user_name(daemon_user(daemon, entry->uid)));
	g_string_append_printf(out, "\t%s", details.cpus ? details.cpus : "NA");
	append_count(out, details.done);
	append_count(out, details.planned);
	append_time(out, details.submitted_unix_us);
	append_time(out, entry->job ? 0 : details.ended_unix_us);
	g_string_append_c(out, '\n');
}

int index_render(Call *call, GString *out)
{
	Waiters *waiters = index_refresh_views(call);

	if (waiters)
		return call_wait(call, waiters);
	catalog_refresh(call->daemon->catalog);
	g_string_append(out, "name\tstate\towner\tcpus\tdone\tplanned\tsubmitted\tended\n");
	catalog_foreach(entry, call->daemon->catalog) {
		if (!entry->removing)
			append_run(call->daemon, entry, out);
	}
	return 0;
}
