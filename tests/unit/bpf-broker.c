/* What a supervisor can get out of its broker, whatever it asks. The broker works for VIEWER. */
#include "collectors/tenancy/bpf/broker.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collectors/tenancy/bpf/session.h"
#include "util/io.h"

#define VIEWER 60001
#define PAGES 2000

/* What one tree has been told. */
typedef struct {
	int number;
	GArray *messages;
} Tree;

/* A child that takes one order. */
typedef struct {
	pid_t pid;
	int socket_fd;
} Child;

static void keep_message(void *tree, const BpfMessage *message)
{
	g_array_append_vals(((Tree *)tree)->messages, message, 1);
}

static Tree *tree_new(bool attaches)
{
	g_autoptr(GError) error = NULL;
	Tree *tree = g_new(Tree, 1);

	tree->messages = g_array_new(FALSE, FALSE, sizeof(BpfMessage));
	tree->number = session_open_tree(attaches, keep_message, tree, &error);
	g_assert_no_error(error);
	return tree;
}

static void tree_free(Tree *tree)
{
	session_close_tree(tree->number);
	g_array_unref(tree->messages);
	g_free(tree);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tree, tree_free)

/* An errno. */
static int ask(const Tree *tree, BpfRequest request)
{
	g_autoptr(GError) error = NULL;

	request.tree = tree->number;
	memset(&request.cpus, 0xff, sizeof(request.cpus));
	return session_request(&request, NULL, &error) ? 0 : error->code;
}

static int ask_about(const Tree *tree, BpfRequestKind kind, pid_t pid)
{
	return ask(tree, (BpfRequest){ .kind = kind, .pid = pid, .settle = SETTLE_ALL });
}

static int count(const Tree *tree, uint64_t software_event, bool user_only)
{
	BpfEvent event = { .type = PERF_TYPE_SOFTWARE,
			   .config = software_event,
			   .exclude_kernel = user_only };

	return ask(tree, (BpfRequest){ .kind = BPF_REQUEST_COUNT, .event = event });
}

/* Has it touch that many pages in a child of its own. */
static void fork_and_touch(size_t pages)
{
	size_t page = (size_t)getpagesize();

	if (fork() == 0) {
		volatile char *memory = mmap(NULL, pages * page, PROT_READ | PROT_WRITE,
					     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		madvise((void *)memory, pages * page, MADV_NOHUGEPAGE);
		for (size_t i = 0; i < pages; i++)
			memory[i * page] = 1;
		_exit(0);
	}
	wait(NULL);
}

/* Once it is released, it touches @pages, or else executes @argv. */
static Child start_child(uid_t uid, size_t pages, char *const *argv)
{
	int ends[2];
	char byte = 0;

	g_assert_no_errno(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends));

	pid_t pid = fork();
	if (pid == 0) {
		close(ends[0]);
		if (setgid(uid) < 0 || setuid(uid) < 0 || prctl(PR_SET_DUMPABLE, 1) < 0 ||
		    write(ends[1], &byte, 1) != 1 || read(ends[1], &byte, 1) != 1)
			_exit(1);
		if (argv)
			execv(argv[0], argv);
		fork_and_touch(pages);
		_exit(0);
	}
	close(ends[1]);
	g_assert_cmpint(read(ends[0], &byte, 1), ==, 1);
	return (Child){ pid, ends[0] };
}

static void release(Child child)
{
	g_assert_cmpint(write(child.socket_fd, "", 1), ==, 1);
	close(child.socket_fd);
}

static void await(Child child)
{
	int status;

	waitpid(child.pid, &status, 0);
	g_assert_cmpint(status, ==, 0);
}

static unsigned count_news(const Tree *tree, enum report_kind kind)
{
	unsigned found = 0;

	for (unsigned i = 0; i < tree->messages->len; i++) {
		const BpfMessage *message = &g_array_index(tree->messages, BpfMessage, i);

		found += message->kind == BPF_MESSAGE_THREAD && message->thread.kind == kind;
	}
	return found;
}

/* It reads once, so each CPU's total comes once. */
static uint64_t read_faults(const Tree *tree)
{
	uint64_t faults = 0;

	g_assert_cmpint(ask_about(tree, BPF_REQUEST_READ, 0), ==, 0);
	for (unsigned i = 0; i < tree->messages->len; i++) {
		const BpfMessage *message = &g_array_index(tree->messages, BpfMessage, i);

		faults += message->kind == BPF_MESSAGE_COUNT ? message->count.total.value : 0;
	}
	return faults;
}

static void two_launchers_are_told_apart(void)
{
	g_autoptr(Tree) small = tree_new(false);
	g_autoptr(Tree) large = tree_new(false);
	Child children[] = { start_child(VIEWER, PAGES, NULL), start_child(VIEWER, 3 * PAGES, NULL),
			     start_child(0, 5 * PAGES, NULL) };

	g_assert_cmpint(ask_about(small, BPF_REQUEST_FOLLOW, children[0].pid), ==, 0);
	g_assert_cmpint(ask_about(large, BPF_REQUEST_FOLLOW, children[1].pid), ==, 0);
	g_assert_cmpint(count(small, PERF_COUNT_SW_PAGE_FAULTS, false), ==, 0);
	g_assert_cmpint(count(large, PERF_COUNT_SW_PAGE_FAULTS, false), ==, 0);
	for (size_t i = 0; i < G_N_ELEMENTS(children); i++)
		release(children[i]);
	for (size_t i = 0; i < G_N_ELEMENTS(children); i++)
		await(children[i]);

	/* ASan's shadow memory adds an eighth. */
	g_assert_cmpfloat_with_epsilon(read_faults(small), 1.1 * PAGES, 0.101 * PAGES + 100);
	g_assert_cmpfloat_with_epsilon(read_faults(large), 3.3 * PAGES, 0.301 * PAGES + 100);
	g_assert_cmpuint(count_news(small, REPORT_WATCHED), ==, 1);
	g_assert_cmpuint(count_news(large, REPORT_WATCHED), ==, 1);
	/* Root's child ran on the same CPUs. */
	g_assert_cmpuint(count_news(small, REPORT_OTHER_WORK), ==, 0);
	/* Kernel addresses are the only numbers here that start with sixteen ones. */
	for (size_t i = 0; i < small->messages->len * sizeof(BpfMessage) / sizeof(uint64_t); i++)
		g_assert_cmphex(((uint64_t *)(void *)small->messages->data)[i] >> 48, !=, 0xffff);
}

static void it_cannot_be_aimed_at_another_user(void)
{
	g_autoptr(Tree) tree = tree_new(true);
	const uid_t others[] = { 0, VIEWER + 1 };

	g_assert_cmpint(count(tree, PERF_COUNT_SW_PAGE_FAULTS, false), ==, 0);
	for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
		Child child = start_child(others[i], PAGES, NULL);

		g_assert_cmpint(ask_about(tree, BPF_REQUEST_FOLLOW, child.pid), ==, EACCES);
		g_assert_cmpint(ask_about(tree, BPF_REQUEST_ATTACH, child.pid), ==, EACCES);
		release(child);
		await(child);
	}
	g_assert_cmpint(ask_about(tree, BPF_REQUEST_ATTACH, 0), ==, ESRCH);
	g_assert_cmpuint(read_faults(tree), ==, 0);
	g_assert_cmpuint(tree->messages->len, ==, 0);
}

static void it_counts_only_what_perf_would(void)
{
	g_autofree char *paranoid = io_read_value("/proc/sys/kernel/perf_event_paranoid");
	g_autoptr(Tree) tree = tree_new(false);

	if (atoi(paranoid) != 2) {
		g_test_skip("perf_event_paranoid is not 2");
		return;
	}
	g_assert_cmpint(count(tree, PERF_COUNT_SW_CPU_CLOCK, false), ==, EACCES);
	g_assert_cmpint(count(tree, PERF_COUNT_SW_CPU_CLOCK, true), ==, 0);
}

/* A copy of the shell, which forks twice. Gives how many threads were watched. */
static unsigned watch_shell(mode_t mode, BpfRequestKind kind)
{
	g_autofree char *path = g_strdup_printf("%s/perfmnt-shell-%d", g_get_tmp_dir(), getpid());
	g_autoptr(GString) shell = io_read_at(AT_FDCWD, "/bin/sh", 16 << 20, NULL);
	char *argv[] = { path, "-p", "-c", "/bin/true; /bin/true; :", NULL };
	g_autoptr(Tree) tree = tree_new(true);

	g_assert_true(g_file_set_contents(path, shell->str, (gssize)shell->len, NULL));
	g_assert_no_errno(chown(path, VIEWER + 1, VIEWER + 1));
	g_assert_no_errno(chmod(path, mode));

	Child child = start_child(VIEWER, 0, argv);
	g_assert_cmpint(ask_about(tree, kind, child.pid), ==, 0);
	release(child);
	await(child);
	g_unlink(path);
	read_faults(tree);
	return count_news(tree, REPORT_WATCHED);
}

static void nothing_is_seen_past_a_set_id_exec(void)
{
	/* The last may be executed but not read, which perf treats alike. */
	const mode_t hiding[] = { 04755, 02755, 0711 };

	g_assert_cmpuint(watch_shell(0755, BPF_REQUEST_ATTACH), ==, 3);
	g_assert_cmpuint(watch_shell(0755, BPF_REQUEST_FOLLOW), ==, 2);
	for (size_t i = 0; i < G_N_ELEMENTS(hiding); i++) {
		g_assert_cmpuint(watch_shell(hiding[i], BPF_REQUEST_ATTACH), <=, 1);
		g_assert_cmpuint(watch_shell(hiding[i], BPF_REQUEST_FOLLOW), ==, 0);
	}
}

static void host_lacks_bpf(void)
{
	g_test_skip("needs root, with CAP_BPF, and the kernel's BTF");
}

int main(int argc, char **argv)
{
	int ends[2];

	g_test_init(&argc, &argv, NULL);
	if (geteuid() != 0 || !session_has_rights() ||
	    access("/sys/kernel/btf/vmlinux", R_OK) < 0) {
		g_test_add_func("/broker", host_lacks_bpf);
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
	g_test_add_func("/broker/two-launchers-are-told-apart", two_launchers_are_told_apart);
	g_test_add_func("/broker/it-cannot-be-aimed-at-another-user",
			it_cannot_be_aimed_at_another_user);
	g_test_add_func("/broker/it-counts-only-what-perf-would", it_counts_only_what_perf_would);
	g_test_add_func("/broker/nothing-is-seen-past-a-set-id-exec",
			nothing_is_seen_past_a_set_id_exec);
	return g_test_run();
}
