/* What the daemon makes of workers' messages, and of the kernel's texts. */
#include <string.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "fs/jobs/job.h"
#include "fs/mount-point.h"
#include "util/error.h"
#include "util/io.h"

typedef struct {
	GPtrArray *bodies;
	bool closed;
} Heard;

static void on_message(void *heard, G_GNUC_UNUSED WireKind kind, GVariant *body)
{
	g_ptr_array_add(((Heard *)heard)->bodies, g_variant_ref(body));
}

static void on_closed(void *heard)
{
	((Heard *)heard)->closed = true;
}

static const WireEvents events = { on_message, on_closed };

static void messages_larger_than_the_socket_arrive_whole_and_in_order(void)
{
	g_autoptr(GPtrArray) bodies =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_variant_unref);
	g_autofree char *large = g_strnfill(3 << 20, 'x');
	Heard heard = { bodies, false };
	int ends[2];

	g_assert_no_errno(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));

	g_autoptr(Wire) sender = wire_new(ends[0], &events, &heard);
	G_GNUC_UNUSED g_autoptr(Wire) receiver = wire_new(ends[1], &events, &heard);
	wire_send(sender, WIRE_TEXT, g_variant_new_bytestring(large));
	wire_send(sender, WIRE_FEED, wire_bytes("", 0));
	wire_send(sender, WIRE_ASK, g_variant_new_uint32(7));
	while (bodies->len < 3)
		g_main_context_iteration(NULL, TRUE);
	g_assert_true(g_str_equal(g_variant_get_bytestring(bodies->pdata[0]), large));
	g_assert_cmpuint(g_variant_n_children(bodies->pdata[1]), ==, 0);
	g_assert_cmpuint(g_variant_get_uint32(bodies->pdata[2]), ==, 7);
	g_assert_false(heard.closed);
}

static void a_bad_header_closes_the_wire(void)
{
	const uint32_t headers[][2] = { { WIRE_KIND_COUNT, 0 }, { WIRE_TEXT, WIRE_BYTES_MAX + 1 } };

	for (size_t i = 0; i < G_N_ELEMENTS(headers); i++) {
		Heard heard = { NULL, false };
		int ends[2];

		g_assert_no_errno(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));

		G_GNUC_UNUSED g_autoptr(Wire) wire = wire_new(ends[0], &events, &heard);
		g_assert_true(io_write_all(ends[1], headers[i], sizeof(headers[i])));
		g_main_context_iteration(NULL, FALSE);
		g_assert_true(heard.closed);
		close(ends[1]);
	}
}

static void append_name(void *names, const char *name, bool is_dir)
{
	g_string_append_printf(names, "%s%s ", name, is_dir ? "/" : "");
}

static void assert_lists(FileMap *snapshot, const char *path, const char *expected)
{
	g_autoptr(GString) names = g_string_new(NULL);

	file_map_list(snapshot, path, append_name, names);
	g_assert_cmpstr(names->str, ==, expected);
}

static void views_keep_only_proper_paths(void)
{
	static const char *const paths[] = { "rss",  "cpu/1/cs", "cpu/1/faults", "cpu/10/cs",
					     "cpu0", "cpu.x",	 "../state",	 "/etc",
					     "a//b", "a/b/c/d",	 "cpu/./x",	 "" };
	GVariantBuilder builder;

	g_variant_builder_init(&builder, G_VARIANT_TYPE("a(ayay)"));
	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
		g_variant_builder_add(&builder, "(^ay@ay)", paths[i], wire_bytes("12\n", 3));

	g_autoptr(GVariant) files = g_variant_ref_sink(g_variant_builder_end(&builder));
	g_autoptr(GTree) snapshot = file_map_from_wire(files);
	assert_lists(snapshot, "", "cpu.x cpu/ cpu0 rss ");
	assert_lists(snapshot, "cpu", "1/ 10/ ");
	assert_lists(snapshot, "cpu/1", "cs faults ");
	g_assert_cmpstr(file_map_text(snapshot, "cpu/10/cs"), ==, "12\n");
	g_assert_true(file_map_has_dir(snapshot, "cpu/1"));
	g_assert_false(file_map_has_dir(snapshot, "rss"));
}

static void finds_the_top_mount_on_a_directory(void)
{
	static const char mountinfo[] =
		"22 1 254:0 / / rw - ext4 /dev/vda rw\n"
		"40 22 0:35 / /my\\040runs rw shared:5 - fuse.perfmnt /store rw\n"
		"41 22 0:36 / /covered rw - fuse.perfmnt /store rw\n"
		"42 41 0:37 / /covered rw - tmpfs fuse.perfmnt rw\n";

	g_assert_cmpuint(mount_point_parse(mountinfo, "/my runs"), ==, makedev(0, 35));
	g_assert_cmpuint(mount_point_parse(mountinfo, "/covered"), ==, 0);
	g_assert_cmpuint(mount_point_parse(mountinfo, "/my"), ==, 0);
}

static char *status(int uid, const char *effective, int no_new_privs, int filters)
{
	return g_strdup_printf("Uid:\t%d\t%d\t%d\t%d\nCapEff:\t%s\nCapBnd:\t01ff\nNoNewPrivs:\t%d\n"
			       "Seccomp:\t%d\nSeccomp_filters:\t%d\n",
			       uid, uid, uid, uid, effective, no_new_privs, filters ? 2 : 0,
			       filters);
}

static void only_more_confinement_than_the_daemons_counts(void)
{
	g_autofree char *daemon = status(0, "01ff", 1, 1), *user = status(1000, "0000", 1, 1);
	g_autofree char *freer = status(1000, "0000", 0, 0), *filtered = status(1000, "0000", 1, 2);
	g_autofree char *weak_root = status(0, "00ff", 1, 1);

	g_assert_null(identity_extra_confinement(user, daemon));
	g_assert_null(identity_extra_confinement(freer, daemon));
	g_assert_cmpstr(identity_extra_confinement(filtered, daemon), ==, "a seccomp filter");
	g_assert_cmpstr(identity_extra_confinement(weak_root, daemon), ==, "fewer capabilities");
}

static void assert_at_limit(User user, const JobRequest *request, const char *words)
{
	g_autoptr(GError) error = NULL;

	g_assert_false(job_check_limits(&user, request, &error));
	g_assert_error(error, PERFMNT_ERROR, EFBIG);
	g_assert_nonnull(strstr(error->message, words));
}

static void a_users_runs_are_limited(void)
{
	JobRequest observer = { 0 }, pinned = { 0 };

	cpu_list_add(&pinned.claim, 1);
	g_assert_true(job_check_limits(&(User){ .queued = 999, .observing = 100 }, &pinned, NULL));
	assert_at_limit((User){ .queued = 1000 }, NULL, "1000 queued runs");
	assert_at_limit((User){ .queued_bytes = 128 << 20 }, NULL, "128 MiB");
	assert_at_limit((User){ .observing = 100 }, &observer, "100 observing runs");
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/wire/large", messages_larger_than_the_socket_arrive_whole_and_in_order);
	g_test_add_func("/wire/bad-header", a_bad_header_closes_the_wire);
	g_test_add_func("/snapshot/paths", views_keep_only_proper_paths);
	g_test_add_func("/mount-point/parse", finds_the_top_mount_on_a_directory);
	g_test_add_func("/identity/confinement", only_more_confinement_than_the_daemons_counts);
	g_test_add_func("/job/limits", a_users_runs_are_limited);
	return g_test_run();
}
