/* What the daemon starts to do anything on a user's behalf. Nobody else runs it. */
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "cli/command.h"
#include "fs/worker/roles.h"
#include "runner/resources/keeper.h"

G_STATIC_ASSERT(WORKER_KEEPER_FD == KEEPER_FD);

static void role_keep(void)
{
	keeper_serve(false);
}

static void role_keep_and_isolate(void)
{
	keeper_serve(true);
}

static bool is_socket(int fd)
{
	struct stat st;

	return fstat(fd, &st) == 0 && S_ISSOCK(st.st_mode);
}

static int worker_main(G_GNUC_UNUSED const Command *command, int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*main)(void);
	} roles[] = {
		{ "check", role_check },
		{ "supervise", role_supervise },
		{ "bpf", role_broker },
		{ "recover", role_recover },
		{ "events", role_list_events },
		{ "keep", role_keep },
		{ "keep-isolate", role_keep_and_isolate },
		{ "history", role_read_history },
	};

	for (size_t i = 0; argc == 2 && i < G_N_ELEMENTS(roles); i++) {
		if (!g_str_equal(argv[1], roles[i].name) ||
		    !(is_socket(WORKER_WIRE_FD) || is_socket(KEEPER_FD)))
			continue;
		/* After an exec by descriptor, the name would be that descriptor's number. */
		prctl(PR_SET_NAME, "perfmnt");
		signal(SIGPIPE, SIG_IGN);
		for (int fd = WORKER_WIRE_FD; fd < WORKER_FDS_END; fd++)
			fcntl(fd, F_SETFD, FD_CLOEXEC);
		roles[i].main();
		return STATUS_OK;
	}
	return command_fail(STATUS_USAGE, "only the daemon runs this command; see perfmnt --help");
}

const Command worker_command = { .name = "worker", .arguments = "ROLE", .main = worker_main };
