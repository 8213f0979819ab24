#include "fs/log.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/io.h"
#include "util/text.h"
#include "util/units.h"

#define LOG_BYTES_MAX (1 << 20)

static int log_dir_fd = -1;

void log_to_file(int dir_fd)
{
	auto_close int fd = openat(dir_fd, ".log",
				   O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);

	if (fd < 0)
		fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
	if (fd >= 0)
		dup2(fd, STDERR_FILENO);
	log_dir_fd = dir_fd;
}

static void rotate_if_full(void)
{
	struct stat st;

	if (log_dir_fd >= 0 && fstat(STDERR_FILENO, &st) == 0 && st.st_size >= LOG_BYTES_MAX) {
		renameat(log_dir_fd, ".log", log_dir_fd, ".log.old");
		log_to_file(log_dir_fd);
	}
}

void log_line(const char *format, ...)
{
	g_autoptr(GString) line = g_string_new(units_timestamp(g_get_real_time()).text);
	va_list args;

	va_start(args, format);
	g_autofree char *message = g_strdup_vprintf(format, args);
	va_end(args);
	g_string_append_c(line, ' ');
	text_append_sentence(line, message);
	g_string_append_c(line, '\n');
	rotate_if_full();
	io_write_all(STDERR_FILENO, line->str, line->len);
}
