/* What a supervisor can get out of its broker about waits. The broker works for VIEWER. */
#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collectors/profile/unwind.h"
#include "collectors/tenancy/bpf/broker.h"
#include "collectors/tenancy/bpf/session.h"
#include "collectors/tenancy/bpf/waits-shared.h"
#include "util/io.h"

#define VIEWER 60001
/* As an argument, it is at the top of the stack of the shell that a launcher starts. */
#define SECRET "s3cr3t-argument"
#define SCRIPT "sleep 0.01; i=0; while [ $i -lt 5000 ]; do i=$((i+1)); done; /bin/true; :"

typedef struct {
	unsigned of_kind[WAIT_EVENT_HIDDEN + 1];
	GByteArray *bytes;
	GHashTable *tids;
} Seen;

static void seen_clear(Seen *seen)
{
	g_byte_array_unref(seen->bytes);
	g_hash_table_unref(seen->tids);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Seen, seen_clear)

static void keep_events(void *data, const BpfMessage *message)
{
	Seen *seen = data;

	g_byte_array_append(seen->bytes, (const void *)(message + 1), message->payload_bytes);
	for (size_t offset = 0; offset < message->payload_bytes;) {
		const struct wait_event *event =
			(const void *)((const char *)(message + 1) + offset);

		seen->of_kind[event->kind]++;
		if (event->kind == WAIT_EVENT_BORN)
			g_hash_table_add(seen->tids, GINT_TO_POINTER(event->tid));
		/* No thread is named, as a waker either, that is not of the viewer's tree. */
		g_assert_true(g_hash_table_contains(seen->tids, GINT_TO_POINTER(event->tid)));
		if (event->kind == WAIT_EVENT_PAUSE && ((const struct pause_event *)event)->waker)
			g_assert_true(g_hash_table_contains(
				seen->tids,
				GINT_TO_POINTER(((const struct pause_event *)event)->waker)));
		offset += event->bytes;
	}
}

/* Once it is told to, it runs @shell in a child, or with @itself becomes that. Gives an errno. */
static int watch_launcher(uid_t uid, const char *shell, bool itself, Seen *seen)
{
	BpfRequest request = { .kind = BPF_REQUEST_WAITS_START, .period_ns = 1 };
	g_autoptr(GError) error = NULL;
	int ends[2], status;
	char byte = 0;

	*seen = (Seen){ .bytes = g_byte_array_new(), .tids = g_hash_table_new(NULL, NULL) };
	g_assert_no_errno(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends));
	request.pid = fork();
	if (request.pid == 0) {
		if (setgid(uid) < 0 || setuid(uid) < 0 || prctl(PR_SET_DUMPABLE, 1) < 0 ||
		    write(ends[1], &byte, 1) != 1 || read(ends[1], &byte, 1) != 1)
			_exit(1);
		if (itself || fork() == 0)
			execle(shell, shell, "-p", "-c", SCRIPT, SECRET, NULL, (char *[]){ NULL });
		_exit(wait(&status) < 0 || status != 0);
	}
	g_assert_cmpint(read(ends[0], &byte, 1), ==, 1);
	cpu_list_get_affinity(&request.cpus, 0);
	session_start_waits(&request, keep_events, seen, &error);
	g_assert_cmpint(write(ends[0], &byte, 1), ==, 1);
	waitpid(request.pid, &status, 0);
	g_assert_cmpint(status, ==, 0);
	g_assert_true(session_request(&(BpfRequest){ .kind = BPF_REQUEST_WAITS_READ }, NULL, NULL));
	session_stop_waits();
	close(ends[0]);
	close(ends[1]);
	return error ? error->code : 0;
}

static bool has_secret(const Seen *seen)
{
	return seen->bytes->len &&
	       memmem(seen->bytes->data, seen->bytes->len, SECRET, strlen(SECRET));
}

static void a_user_gets_their_own_waits_and_stacks_if_perf_would_give_them(void)
{
	g_autofree char *paranoid = io_read_value("/proc/sys/kernel/perf_event_paranoid");
	bool perf_is_open = atoi(paranoid) <= 2;
	g_auto(Seen) seen;

	g_assert_cmpint(watch_launcher(VIEWER, "/bin/sh", false, &seen), ==, 0);
	g_assert_cmpuint(seen.of_kind[WAIT_EVENT_BORN], ==, 3);
	g_assert_cmpuint(seen.of_kind[WAIT_EVENT_PAUSE], >=, 5);
	/* Not every kernel knows a level above 2. */
	if (!perf_is_open && !has_secret(&seen)) {
		g_assert_cmpuint(seen.of_kind[WAIT_EVENT_SAMPLE] + seen.of_kind[WAIT_EVENT_STACK],
				 ==, 0);
		g_test_message("no stacks were sent");
		return;
	}
	g_assert_cmpuint(seen.of_kind[WAIT_EVENT_SAMPLE], >, 0);
	g_assert_true(has_secret(&seen));
}

/* A sample that interrupts the kernel must still give the user's registers. */
static void no_kernel_address_is_sent(void)
{
	g_auto(Seen) seen;

	watch_launcher(VIEWER, "/bin/sh", false, &seen);
	for (size_t offset = 0; offset < seen.bytes->len;) {
		const struct stack_event *event = (const void *)(seen.bytes->data + offset);
		bool has_registers = event->head.kind == WAIT_EVENT_STACK ||
				     event->head.kind == WAIT_EVENT_SAMPLE;
		uint64_t mask[WAIT_REGISTERS] = { 0 };

		unwind_set_registers(mask, UINT64_MAX, UINT64_MAX);
		for (size_t i = 0; has_registers && i < WAIT_REGISTERS; i++)
			g_assert_cmphex((event->registers[i] & mask[i]) >> 56, ==, 0);
		offset += event->head.bytes;
	}
}

static void it_cannot_be_aimed_at_another_user(void)
{
	const uid_t others[] = { 0, VIEWER + 1 };

	for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
		g_auto(Seen) seen;

		g_assert_cmpint(watch_launcher(others[i], "/bin/sh", false, &seen), ==, EACCES);
		g_assert_cmpuint(seen.bytes->len, ==, 0);
	}
}

static void nothing_is_seen_past_a_set_id_exec(void)
{
	/* The last may be executed but not read, which perf treats alike. */
	const mode_t hiding[] = { 04755, 02755, 0711 };
	g_autofree char *path = g_strdup_printf("%s/perfmnt-shell-%d", g_get_tmp_dir(), getpid());
	g_autoptr(GString) shell = io_read_at(AT_FDCWD, "/bin/sh", 16 << 20, NULL);

	g_assert_true(g_file_set_contents(path, shell->str, (gssize)shell->len, NULL));
	g_assert_no_errno(chown(path, VIEWER + 1, VIEWER + 1));
	for (size_t i = 0; i < G_N_ELEMENTS(hiding); i++) {
		g_auto(Seen) of_child;
		g_auto(Seen) of_launcher;

		g_assert_no_errno(chmod(path, hiding[i]));
		g_assert_cmpint(watch_launcher(VIEWER, path, false, &of_child), ==, 0);
		g_assert_cmpint(watch_launcher(VIEWER, path, true, &of_launcher), ==, 0);
		g_assert_cmpuint(of_child.of_kind[WAIT_EVENT_BORN], ==, 1);
		g_assert_cmpuint(of_child.of_kind[WAIT_EVENT_HIDDEN], ==, 1);
		g_assert_cmpuint(of_child.of_kind[WAIT_EVENT_EXEC] +
					 of_child.of_kind[WAIT_EVENT_EXITED_ALL],
				 ==, 0);
		g_assert_false(has_secret(&of_child));
		g_assert_cmpuint(of_launcher.bytes->len, ==, 0);
	}
	g_unlink(path);
}

static void host_lacks_bpf(void)
{
	g_test_skip("needs root, with CAP_BPF, and the kernel's BTF");
}

#define add(name) g_test_add_func("/waits/" #name, name)

int main(int argc, char **argv)
{
	int ends[2];

	g_test_init(&argc, &argv, NULL);
	if (geteuid() != 0 || !session_has_rights() ||
	    access("/sys/kernel/btf/vmlinux", R_OK) < 0) {
		add(host_lacks_bpf);
		return g_test_run();
	}
	g_assert_no_errno(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends));
	if (fork() == 0) {
		close(ends[0]);
		broker_serve(ends[1], (Viewer){ VIEWER, VIEWER }, &(bool){ false });
		_exit(0);
	}
	close(ends[1]);
	session_use_broker(ends[0]);
	add(a_user_gets_their_own_waits_and_stacks_if_perf_would_give_them);
	add(no_kernel_address_is_sent);
	add(it_cannot_be_aimed_at_another_user);
	add(nothing_is_seen_past_a_set_id_exec);
	return g_test_run();
}
