#include "collectors/waits/syscalls.h"

#include <sys/syscall.h>

static const unsigned char reasons[WAIT_SYSCALLS] = {
#if defined(__x86_64__) || defined(__aarch64__)
	[SYS_read] = WAIT_FILE,
	[SYS_write] = WAIT_FILE,
	[SYS_readv] = WAIT_FILE,
	[SYS_writev] = WAIT_FILE,
	[SYS_pread64] = WAIT_FILE,
	[SYS_pwrite64] = WAIT_FILE,
	[SYS_preadv] = WAIT_FILE,
	[SYS_pwritev] = WAIT_FILE,
	[SYS_preadv2] = WAIT_FILE,
	[SYS_pwritev2] = WAIT_FILE,
	[SYS_sendfile] = WAIT_FILE,
	[SYS_splice] = WAIT_FILE,
	[SYS_tee] = WAIT_FILE,
	[SYS_vmsplice] = WAIT_FILE,
	[SYS_copy_file_range] = WAIT_FILE,
	[SYS_sendto] = WAIT_FILE,
	[SYS_recvfrom] = WAIT_FILE,
	[SYS_sendmsg] = WAIT_FILE,
	[SYS_recvmsg] = WAIT_FILE,
	[SYS_sendmmsg] = WAIT_FILE,
	[SYS_recvmmsg] = WAIT_FILE,
	[SYS_connect] = WAIT_FILE,
	[SYS_shutdown] = WAIT_FILE,
	[SYS_close] = WAIT_FILE,
	[SYS_ioctl] = WAIT_FILE,
	[SYS_fsync] = WAIT_DISK,
	[SYS_fdatasync] = WAIT_DISK,
	[SYS_sync] = WAIT_DISK,
	[SYS_syncfs] = WAIT_DISK,
	[SYS_msync] = WAIT_DISK,
	[SYS_sync_file_range] = WAIT_DISK,
	[SYS_fallocate] = WAIT_DISK,
	[SYS_ftruncate] = WAIT_DISK,
	[SYS_truncate] = WAIT_DISK,
	[SYS_io_getevents] = WAIT_DISK,
	[SYS_io_submit] = WAIT_DISK,
	[SYS_mkdirat] = WAIT_DISK,
	[SYS_unlinkat] = WAIT_DISK,
	[SYS_renameat2] = WAIT_DISK,
	[SYS_linkat] = WAIT_DISK,
	[SYS_symlinkat] = WAIT_DISK,
	[SYS_getdents64] = WAIT_DISK,
	[SYS_statx] = WAIT_DISK,
	[SYS_accept] = WAIT_CLIENT,
	[SYS_accept4] = WAIT_CLIENT,
	[SYS_ppoll] = WAIT_POLL,
	[SYS_futex] = WAIT_LOCK,
	[SYS_flock] = WAIT_LOCK,
	[SYS_fcntl] = WAIT_LOCK,
	[SYS_semop] = WAIT_LOCK,
	[SYS_semtimedop] = WAIT_LOCK,
	[SYS_nanosleep] = WAIT_SLEEP,
	[SYS_clock_nanosleep] = WAIT_SLEEP,
	[SYS_restart_syscall] = WAIT_SLEEP,
	[SYS_wait4] = WAIT_CHILD,
	[SYS_waitid] = WAIT_CHILD,
	[SYS_clone] = WAIT_CHILD,
	[SYS_clone3] = WAIT_CHILD,
	[SYS_exit] = WAIT_EXIT,
	[SYS_exit_group] = WAIT_EXIT_GROUP,
#else
	WAIT_OTHER,
#endif
#ifdef __x86_64__
	[SYS_mkdir] = WAIT_DISK,
	[SYS_rmdir] = WAIT_DISK,
	[SYS_unlink] = WAIT_DISK,
	[SYS_rename] = WAIT_DISK,
	[SYS_link] = WAIT_DISK,
	[SYS_poll] = WAIT_POLL,
	[SYS_vfork] = WAIT_CHILD,
#endif
};

enum wait_reason syscall_wait_reason(long number)
{
	return number >= 0 && number < WAIT_SYSCALLS ? reasons[number] : WAIT_OTHER;
}
