/* What a launcher leaves behind when it is killed. */
#pragma once
#include <glib.h>

/* Makes the caller their parent. Gives the descendants that it had already, which are not ours. */
GArray *orphans_adopt(void);
/* Kills and reaps every descendant but those in @inherited and theirs. */
void orphans_kill(const GArray *inherited);
