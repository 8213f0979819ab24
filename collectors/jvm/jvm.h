/*
 * Asking a running JVM about itself. That may take a SIGQUIT, which ends most other programs, a
 * JVM that is still starting and one run with -Xrs; so none is sent without proof that it is safe.
 *
 * The requests block, for up to 10 s a step, and may be made from any thread: see
 * background_call(). Their errors name the pid, the cause and the way out. EAGAIN means that the
 * JVM is not ready, and may be later.
 */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef enum {
	JVM_NONE,
	JVM_HOTSPOT,
	JVM_OPENJ9,
} JvmKind;

/* Goes by the libraries that @pid has mapped, and sends it nothing. */
JvmKind jvm_kind(pid_t pid);
/* Has HotSpot 17 or later rewrite the perf map in its /tmp. */
bool jvm_write_perf_map(pid_t pid, GError **error);
/* What HotSpot answers to a @command of jcmd's. NULL on error. */
GString *jvm_command(pid_t pid, const char *command, GError **error);
/* HotSpot's thread dump, or OpenJ9's javacore, whose file is then removed. NULL on error. */
GString *jvm_thread_dump(pid_t pid, GError **error);
