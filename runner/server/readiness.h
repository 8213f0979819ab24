/* Waits until a server or a service is ready, by every condition that the spec gives. */
#pragma once
#include "runner/trial.h"

typedef struct readiness Readiness;

/*
 * Just before the command starts: notes where its log ends, and fails if its port is answering
 * already. @subject is for messages, as in "the server". Borrows all until readiness_await() has
 * returned. NULL on error.
 */
Readiness *readiness_new(const Trial *trial, const ReadySettings *settings, const char *subject,
			 GError **error);
/* Accepts NULL. */
void readiness_free(Readiness *readiness);
/* An OutputLines callback for the command's output. Does nothing once the wait is over. */
void readiness_feed(void *data, const char *lines, size_t size);
/* Returns when the last condition came to hold, or 0 on error. Leaves @process running. */
uint64_t readiness_await(Readiness *readiness, Process *process, GError **error);
/* When `ready-url`, or else `first-request`, was first answered with 2xx. 0 without those keys. */
uint64_t readiness_first_response_ns(const Readiness *readiness);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Readiness, readiness_free)
