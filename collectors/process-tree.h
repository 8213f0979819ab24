/* Which process is whose child, kept up to date without reading all of /proc each time. */
#pragma once
#include <glib.h>
#include <sys/types.h>

typedef struct family Family;

Family *family_new(void);
void family_free(Family *family);
void family_refresh(Family *family);
/* Of pid_t, or NULL if there are none. Valid until the next refresh. */
const GArray *family_children(const Family *family, pid_t parent);
