/* The launcher's descendants, found through /proc. */
#pragma once
#include <stddef.h>
#include <sys/types.h>

/* How many live processes got a signal, and how many have rights that forbid sending it. */
typedef struct {
	unsigned reached, refused;
} Delivery;

/* Sends @signal to everything below @root, and to @root unless that is the launcher. */
Delivery tree_signal(pid_t root, int signal);
/* Sends it to the launcher's own children that the latest tree_signal() did not see. */
void tree_signal_late_children(int signal);
/* How many live processes are below the launcher. Gives the name of one in @name. */
unsigned tree_count(char *name, size_t size);
