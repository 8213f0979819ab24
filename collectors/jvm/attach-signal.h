/* What the two kinds of JVM share. Only for this folder. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "util/clock.h"

#define JVM_TIMEOUT_NS (10 * NS_PER_S)
#define JVM_REPLY_MAX (256 << 20)

typedef struct {
	pid_t pid;
	/* In its own pid namespace. */
	pid_t own_pid;
	uid_t uid;
	/* Its directory in /proc, which never comes to mean another process, and its root. */
	int proc_fd, root_fd;
} Jvm;

/* Fails unless it catches SIGQUIT, is not stopped, and has a thread whose full name is @handler. */
bool jvm_check_signal(const Jvm *jvm, const char *handler, GError **error);
/* Only after jvm_check_signal(). */
bool jvm_send_signal(const Jvm *jvm, GError **error);
/* Sleeps a moment, and fails if the JVM has gone or @deadline_ns has passed without @awaited. */
bool jvm_pause(const Jvm *jvm, uint64_t deadline_ns, const char *awaited, GError **error);

/* One request of HotSpot's attach protocol. NULL on error. */
GString *hotspot_request(const Jvm *jvm, const char *operation, const char *argument,
			 GError **error);
GString *openj9_javacore(const Jvm *jvm, GError **error);
