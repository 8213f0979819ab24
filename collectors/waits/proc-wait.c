#include "collectors/waits/proc-wait.h"

#include <inttypes.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collectors/waits/syscalls.h"
#include "util/clock.h"
#include "util/io.h"

typedef struct {
	unsigned port;
	size_t inode;
} TcpSocket;

static void list_sockets(pid_t pid, const char *table, GArray *sockets, GHashTable *listening)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/net/%s", pid, table);
	g_autoptr(GString) text = io_read_at(AT_FDCWD, path, 64 << 20, NULL);

	for (char *rest = text ? text->str : NULL; rest;) {
		TcpSocket socket;
		unsigned state;

		if (sscanf(strsep(&rest, "\n"), "%*u: %*[0-9A-F]:%x %*s %x %*s %*s %*s %*u %*u %zu",
			   &socket.port, &state, &socket.inode) < 3)
			continue;
		g_array_append_val(sockets, socket);
		if (state == TCP_LISTEN)
			g_hash_table_add(listening, GUINT_TO_POINTER(socket.port));
	}
}

/* A client's connection has the port of a socket that listens. */
static enum wait_reason reason_of_socket(pid_t pid, size_t inode, GHashTable *known)
{
	if (!g_hash_table_contains(known, GSIZE_TO_POINTER(inode))) {
		g_autoptr(GArray) sockets = g_array_new(FALSE, FALSE, sizeof(TcpSocket));
		g_autoptr(GHashTable) listening = g_hash_table_new(NULL, NULL);

		list_sockets(pid, "tcp", sockets, listening);
		list_sockets(pid, "tcp6", sockets, listening);
		g_hash_table_remove_all(known);
		g_hash_table_insert(known, GSIZE_TO_POINTER(inode), NULL);
		for (unsigned i = 0; i < sockets->len; i++) {
			TcpSocket socket = g_array_index(sockets, TcpSocket, i);

			g_hash_table_insert(known, GSIZE_TO_POINTER(socket.inode),
					    GINT_TO_POINTER(g_hash_table_contains(
						    listening, GUINT_TO_POINTER(socket.port))));
		}
	}
	return g_hash_table_lookup(known, GSIZE_TO_POINTER(inode)) ? WAIT_CLIENT : WAIT_NETWORK;
}

static enum wait_reason reason_of_descriptor(pid_t pid, int fd, GHashTable *sockets)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", pid, fd);
	struct statx status;

	if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &status) < 0)
		return WAIT_OTHER;
	if (S_ISSOCK(status.stx_mode))
		return reason_of_socket(pid, status.stx_ino, sockets);
	if (S_ISFIFO(status.stx_mode))
		return WAIT_PIPE;
	return S_ISREG(status.stx_mode) || S_ISBLK(status.stx_mode) ? WAIT_DISK : WAIT_OTHER;
}

void proc_wait_read(pid_t pid, pid_t tid, CallStacks *stacks, GHashTable *sockets, ProcWait *wait)
{
	g_autofree char *text = io_read_value("/proc/%d/task/%d/syscall", pid, tid);
	g_auto(GStrv) words = g_strsplit(text ? text : "", " ", 9);
	/* The call's number, six arguments unless that is -1, and the two registers. */
	unsigned count = g_strv_length(words);
	uint64_t values[9] = { 0 };

	if (count < 3)
		return;
	for (unsigned i = 0; i < count; i++)
		values[i] = g_ascii_strtoull(words[i], NULL, 0);

	g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/mem", pid, tid);
	auto_close int memory_fd = open(path, O_RDONLY | O_CLOEXEC);
	long number = (long)values[0];
	int fd = (int)values[1];

	/* Outside a system call, a thread blocks for a page that is being read. */
	wait->reason = number < 0 ? WAIT_DISK : syscall_wait_reason(number);
	wait->is_futex = number == SYS_futex;
	wait->is_timed = wait->is_futex && values[4];
	if (wait->reason == WAIT_POLL &&
	    (values[2] != 1 || pread(memory_fd, &fd, sizeof(fd), (off_t)values[1]) < 0))
		wait->reason = WAIT_OTHER;
	if (wait->reason == WAIT_POLL || wait->reason == WAIT_FILE)
		wait->reason = reason_of_descriptor(pid, fd, sockets);

	uint64_t registers[WAIT_REGISTERS] = { 0 }, sp = values[count - 2];
	char stack[WAIT_STACK_BYTES];
	ssize_t bytes = pread(memory_fd, stack, sizeof(stack), (off_t)sp);

	wait->read_ns = clock_now_ns();
	unwind_set_registers(registers, sp, values[count - 1]);
	wait->site =
		call_stacks_add_wait(stacks, pid, &(UserState){ registers, stack, MAX(bytes, 0) });
}
