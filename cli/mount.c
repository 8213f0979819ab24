/* The commands `mount` and `unmount`, and the helper that mount(8) runs. */
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/lookup.h"
#include "fs/daemon.h"
#include "fs/mount-point.h"
#include "util/error.h"
#include "util/io.h"
#include "util/units.h"

typedef struct {
	char *store, *config;
	gboolean shared, foreground;
	/* What mount(8) passes to a helper. With @fake, it only wants them checked. */
	char **options;
	gboolean fake, ignored;
} MountArguments;

static void arguments_clear(MountArguments *arguments)
{
	g_free(arguments->store);
	g_free(arguments->config);
	g_strfreev(arguments->options);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MountArguments, arguments_clear)

static bool take_mount_option(MountArguments *arguments, const char *option, GError **error)
{
	/* These are for mount(8) itself, or it adds them unasked. The mount is nodev and nosuid. */
	static const char *const harmless[] = {
		"",	    "defaults", "rw",	 "auto",   "noauto", "nofail",
		"_netdev",  "dev",	"nodev", "suid",   "nosuid", "noatime",
		"relatime", "exec",	"async", "nouser", NULL,
	};

	/* mount(8) keeps "shared" to itself, as a kind of propagation. */
	if (g_str_equal(option, "shared") || g_str_equal(option, "allow_other")) {
		arguments->shared = TRUE;
	} else if (g_str_has_prefix(option, "config=")) {
		g_free(arguments->config);
		arguments->config = g_strdup(strchr(option, '=') + 1);
	} else if (!g_strv_contains(harmless, option) && !g_str_has_prefix(option, "x-")) {
		return fail(error, EINVAL,
			    "unknown mount option \"%s\"; there are allow_other (for --shared) and "
			    "config=FILE",
			    option);
	}
	return true;
}

static bool take_mount_options(MountArguments *arguments, GError **error)
{
	g_autofree char *all = arguments->options ? g_strjoinv(",", arguments->options) : NULL;
	g_auto(GStrv) options = g_strsplit(all ? all : "", ",", -1);

	for (char **option = options; *option; option++)
		if (!take_mount_option(arguments, *option, error))
			return false;
	return true;
}

static uid_t served_user(void)
{
	const char *caller = g_getenv("SUDO_UID");
	uint64_t uid;

	if (geteuid() == 0 && caller && units_parse_count(caller, 0, UINT32_MAX - 1, &uid, NULL))
		return (uid_t)uid;
	return geteuid();
}

/* For a systemd unit of Type=notify. */
static void notify_supervisor(G_GNUC_UNUSED void *data)
{
	const char *path = g_getenv("NOTIFY_SOCKET");
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	if (!path ||
	    g_strlcpy(address.sun_path, path, sizeof(address.sun_path)) >= sizeof(address.sun_path))
		return;
	if (*path == '@')
		address.sun_path[0] = '\0';

	auto_close int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	sendto(fd, "READY=1", strlen("READY=1"), MSG_NOSIGNAL, (struct sockaddr *)&address,
	       offsetof(struct sockaddr_un, sun_path) + strlen(path));
}

static void notify_parent(void *fd)
{
	io_write_all(*(int *)fd, "", 1);
	close_if_open(fd);
}

static int run_daemon(const DaemonOptions *options)
{
	g_autoptr(GError) error = NULL;

	if (daemon_run(options, &error))
		return STATUS_OK;

	/* libfuse gives no errno for a mount that fusermount3 could not make, so that is EIO. */
	const char *cause = error->code == EIO ? mount_point_explain_refusal() : NULL;
	command_fail(STATUS_FAILED, "%s", error->message);
	return cause ? command_fail(STATUS_FAILED, "%s", cause) : STATUS_FAILED;
}

/* Closes inherited descriptors, or a pipe that reads `perfmnt mount` would never see its end. */
static int run_detached(DaemonOptions *options, int ready_fd)
{
	int null_fd = open("/dev/null", O_RDWR), kept_fd = STDERR_FILENO + 1;

	if (null_fd < 0 || setsid() < 0 || dup2(null_fd, STDIN_FILENO) < 0 ||
	    dup2(null_fd, STDOUT_FILENO) < 0 || dup2(ready_fd, kept_fd) < 0 ||
	    fcntl(kept_fd, F_SETFD, FD_CLOEXEC) < 0)
		return command_fail(STATUS_FAILED, "cannot detach: %s", g_strerror(errno));
	closefrom(kept_fd + 1);
	options->log_to_store = true;
	options->ready = notify_parent;
	options->data = &kept_fd;
	return run_daemon(options);
}

static int run_in_background(DaemonOptions *options)
{
	struct statvfs answer;
	int ends[2], status = 0;
	pid_t pid = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();
	char byte;

	if (pid < 0)
		return command_fail(STATUS_FAILED, "cannot start the daemon: %s",
				    g_strerror(errno));
	if (pid == 0)
		return run_detached(options, ends[1]);

	close(ends[1]);
	if (read(ends[0], &byte, 1) != 1) {
		waitpid(pid, &status, 0);
		/* If it exited, it has said why. */
		return WIFEXITED(status) ? STATUS_FAILED
					 : command_fail(STATUS_FAILED, "the daemon died starting");
	}
	if (statvfs(options->dir, &answer) < 0)
		return command_fail(STATUS_FAILED, "the mount on %s does not answer: %s",
				    options->dir, g_strerror(errno));
	return STATUS_OK;
}

/* A closed standard descriptor would be reused by the next open, and get our messages. */
static void fill_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
			return;
}

static int mount_with(const MountArguments *arguments, const char *dir)
{
	g_auto(Config) config = { 0 };
	g_autoptr(GError) error = NULL;

	if (!*dir || g_strcmp0(arguments->store, "") == 0)
		return command_fail(STATUS_USAGE, "a directory's name is empty");
	if (arguments->shared && geteuid() != 0)
		return command_fail(STATUS_USAGE, "only root can mount with --shared; use sudo");
	if (!config_load(&config, arguments->config, &error))
		return command_fail(STATUS_USAGE, "%s", error->message);
	if (arguments->fake)
		return STATUS_OK;

	g_autofree char *given = lookup_store(arguments->store);
	g_autofree char *store = mount_point_resolve(given);
	g_autofree char *point = mount_point_resolve(dir);
	DaemonOptions options = {
		.dir = point,
		.store = store,
		.config = &config,
		.shared = arguments->shared,
		.served_uid = served_user(),
		.ready = notify_supervisor,
	};
	fill_standard_descriptors();
	return arguments->foreground ? run_daemon(&options) : run_in_background(&options);
}

/* mount(8) runs `perfmnt STORE DIR -o OPTIONS`, with no command's name. */
static int helper_main(int argc, char **argv)
{
	static const Command helper = { .name = "STORE", .arguments = "DIR [-o OPTIONS]" };
	g_auto(MountArguments) arguments = { 0 };
	g_autoptr(GError) error = NULL;
	const GOptionEntry options[] = {
		{ "options", 'o', 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments.options,
		  "allow_other for --shared, and config=FILE", "LIST" },
		{ "fake", 'f', 0, G_OPTION_ARG_NONE, &arguments.fake, "Only check them", NULL },
		{ "no-mtab", 'n', 0, G_OPTION_ARG_NONE, &arguments.ignored, "No effect", NULL },
		{ "sloppy", 's', 0, G_OPTION_ARG_NONE, &arguments.ignored, "No effect", NULL },
		{ "verbose", 'v', 0, G_OPTION_ARG_NONE, &arguments.ignored, "No effect", NULL },
		G_OPTION_ENTRY_NULL,
	};

	if (!command_parse(&helper, options, &argc, &argv, 2, 2))
		return STATUS_USAGE;
	if (!take_mount_options(&arguments, &error))
		return command_fail(STATUS_USAGE, "%s", error->message);
	arguments.store = g_strdup(argv[1]);
	return mount_with(&arguments, argv[2]);
}

static int mount_main(const Command *command, int argc, char **argv)
{
	g_auto(MountArguments) arguments = { 0 };
	const GOptionEntry options[] = {
		STORE_OPTION(arguments.store),
		{ "config", 0, 0, G_OPTION_ARG_FILENAME, &arguments.config,
		  "Instead of " PERFMNT_SYSCONFDIR "/perfmnt.conf", "FILE" },
		{ "shared", 0, 0, G_OPTION_ARG_NONE, &arguments.shared,
		  "Let every user read the top-level files, and [access] writers submit", NULL },
		{ "foreground", 'f', 0, G_OPTION_ARG_NONE, &arguments.foreground,
		  "Stay in the foreground, and log to standard error", NULL },
		G_OPTION_ENTRY_NULL,
	};

	if (!g_str_equal(argv[0], command->name))
		return helper_main(argc, argv);
	if (!command_parse(command, options, &argc, &argv, 0, 1))
		return STATUS_USAGE;
	return mount_with(&arguments, argc > 1 ? argv[1] : MOUNT_POINT_DEFAULT);
}

const Command mount_command = {
	.name = "mount",
	.arguments = "[DIR] [--store DIR] [--config FILE] [--shared] [-f]",
	.summary = "Mount perfmnt on DIR, by default " MOUNT_POINT_DEFAULT ".",
	.main = mount_main,
};

/* By an ioctl on the mount: a process id could be stale, or of another namespace. */
static bool end_daemon(const char *dir, GError **error)
{
	auto_close int fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	while (fd >= 0 && ioctl(fd, MOUNT_IOCTL_QUIT) < 0 && errno == EINTR)
		continue;
	if (errno == ECONNABORTED || errno == ENOTCONN)
		return true;
	if (errno == EPERM || errno == EACCES)
		return fail(error, errno,
			    "the mount on %s is another user's; unmount it as the one who mounted "
			    "it, perhaps with sudo",
			    dir);
	return fail_errno(error, "cannot unmount %s", dir);
}

static bool unmount(const char *dir, GError **error)
{
	dev_t device = mount_point_device(dir);

	if (!device)
		return fail(error, EINVAL, "perfmnt is not mounted on %s", dir);
	if (!end_daemon(dir, error))
		return false;
	/* A daemon that had died has left its mount. */
	return mount_point_device(dir) != device || mount_point_detach(dir, error);
}

static int unmount_main(const Command *command, int argc, char **argv)
{
	g_autoptr(GError) error = NULL;

	if (!command_parse(command, NULL, &argc, &argv, 0, 1))
		return STATUS_USAGE;

	g_autofree char *dir = mount_point_resolve(argc > 1 ? argv[1] : MOUNT_POINT_DEFAULT);
	return unmount(dir, &error) ? STATUS_OK : command_fail(STATUS_FAILED, "%s", error->message);
}

const Command unmount_command = {
	.name = "unmount",
	.arguments = "[DIR]",
	.summary = "End live runs as interrupted, and unmount.",
	.main = unmount_main,
};
