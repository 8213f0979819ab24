/* The daemon starts a run's keeper, so that it has the mounter's rights and not the submitter's. */
#pragma once
#include "fs/jobs/state.h"
#include "runner/resources/keeper.h"

typedef struct lent_keeper LentKeeper;

/* EPERM unless this mount can meet @needs for the user @uid. */
bool keepers_check(const DaemonState *daemon, uid_t uid, ResourceNeeds needs, GError **error);
/* Sets *@fd to the supervisor's end of the socket, or to -1. */
LentKeeper *keepers_start(const DaemonState *daemon, uid_t uid, int *fd);
/* Call it when the supervisor has gone. */
void keepers_release(LentKeeper *keeper);
