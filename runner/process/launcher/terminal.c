#include "runner/process/launcher/terminal.h"

#include <fcntl.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "util/clock.h"

static int terminal_fd = -1;
static pid_t owner, borrower;

bool terminal_open(void)
{
	owner = getpgrp();
	terminal_fd = open("/dev/tty", O_RDWR | O_NONBLOCK | O_CLOEXEC);
	return terminal_fd >= 0;
}

void terminal_lend(pid_t command, int signal)
{
	/* After a Ctrl-Z at its prompt it goes on too, or nobody could type to perfmnt again. */
	if (terminal_fd < 0 ||
	    (signal != SIGTTIN && signal != SIGTTOU && !(borrower && signal == SIGTSTP)))
		return;
	if (tcgetpgrp(terminal_fd) == owner && tcsetpgrp(terminal_fd, command) == 0)
		borrower = command;
	/* While perfmnt is in the background, the command stops again, and so waits for `fg`. */
	if (!borrower)
		nanosleep(&(struct timespec){ .tv_nsec = 100 * NS_PER_MS }, NULL);
	kill(-command, SIGCONT);
}

void terminal_take_back(void)
{
	if (borrower && tcgetpgrp(terminal_fd) == borrower)
		tcsetpgrp(terminal_fd, owner);
	borrower = 0;
}
