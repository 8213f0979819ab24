#include "runner/server/probe.h"

#include <arpa/inet.h>
#include <string.h>
#include <unistd.h>

#include "util/io.h"

/* Bound, and not listening yet. */
static int bind_loopback(unsigned *port)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);

	g_assert_cmpint(bind(fd, (struct sockaddr *)&address, size), ==, 0);
	g_assert_cmpint(getsockname(fd, (struct sockaddr *)&address, &size), ==, 0);
	*port = ntohs(address.sin_port);
	return fd;
}

static bool poll_for_a_while(Probe *probe, int times)
{
	for (int i = 0; i < times; i++, g_usleep(1000))
		if (probe_poll(probe))
			return true;
	return false;
}

static void a_port_holds_once_it_listens(void)
{
	unsigned port;
	auto_close int listener = bind_loopback(&port);
	g_autoptr(Probe) probe = probe_new_port(port);

	g_assert_false(probe_is_listening(probe));
	g_assert_false(poll_for_a_while(probe, 3));
	g_assert_cmpstr(probe_obstacle(probe), ==, g_strerror(ECONNREFUSED));
	g_assert_cmpint(listen(listener, 4), ==, 0);
	g_assert_true(probe_is_listening(probe));
	g_assert_true(poll_for_a_while(probe, 5000));
}

static int take_request(Probe *probe, int listener, const char *expected)
{
	char request[512] = "";
	int fd = -1;

	for (int i = 0; i < 5000 && fd < 0; i++) {
		g_assert_false(poll_for_a_while(probe, 1));
		fd = accept(listener, NULL, NULL);
	}
	g_assert_false(poll_for_a_while(probe, 2));
	g_assert_cmpint(read(fd, request, sizeof(request) - 1), >, 0);
	g_assert_true(g_str_has_prefix(request, expected));
	return fd;
}

static void a_url_holds_only_with_2xx(void)
{
	static const char *const bad[][2] = {
		{ "HTTP/1.1 503 Later\r\n", "status 503" },
		{ "HTTP/1.0 302 Moved\r\n", "status 302" },
		{ "SSH-2.0-x200 200\r\n", "the answer is not HTTP" },
		{ "HTTP/1.1 2", "the connection was closed without an answer" },
	};
	unsigned port;
	auto_close int listener = bind_loopback(&port);
	g_autofree char *url = g_strdup_printf("http://127.0.0.1:%u/a%%20b?c=1#d", port);
	g_autofree char *request =
		g_strdup_printf("GET /a%%20b?c=1 HTTP/1.1\r\nHost: 127.0.0.1:%u\r\n", port);
	g_autoptr(Probe) probe = probe_new_url(url, NULL);

	g_assert_cmpint(listen(listener, 4), ==, 0);
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
		int fd = take_request(probe, listener, request);

		g_assert_true(io_write_all(fd, bad[i][0], strlen(bad[i][0])));
		close(fd);
		for (int j = 0; j < 5000 && strcmp(probe_obstacle(probe), bad[i][1]) != 0; j++)
			g_assert_false(poll_for_a_while(probe, 1));
		g_assert_cmpstr(probe_obstacle(probe), ==, bad[i][1]);
	}

	auto_close int fd = take_request(probe, listener, request);
	g_assert_true(io_write_all(fd, "HTTP/1.1 ", 9));
	g_assert_false(poll_for_a_while(probe, 2));
	g_assert_true(io_write_all(fd, "204 ", 4));
	g_assert_true(poll_for_a_while(probe, 5000));
}

static void only_plain_urls_are_taken(void)
{
	const char *bad[] = {
		"https://localhost/",	"localhost:80",	      "http://",
		"http://a:b@localhost", "http://localhost:0", "http://localhost:65536",
		"http://localhost/a b"
	};

	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
		g_assert_false(endpoint_check_url(bad[i], NULL));
	g_assert_true(endpoint_check_url("http://[::1]:8080", NULL));
}

static void a_load_names_its_local_port(void)
{
	g_assert_cmpuint(endpoint_local_port("wrk -d1s http://127.0.0.1:8080/ping"), ==, 8080);
	g_assert_cmpuint(endpoint_local_port("ab 'https://[::1]:9443'"), ==, 9443);
	g_assert_cmpuint(endpoint_local_port("ab http://localhost/"), ==, 80);
	g_assert_cmpuint(endpoint_local_port("wrk http://localhost:$PORT/"), ==, 0);
	g_assert_cmpuint(endpoint_local_port("wrk http://localhost.example:81/"), ==, 0);
	g_assert_cmpuint(endpoint_local_port("jmeter -n -t plan.jmx"), ==, 0);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/probe/port", a_port_holds_once_it_listens);
	g_test_add_func("/probe/url", a_url_holds_only_with_2xx);
	g_test_add_func("/probe/plain-urls", only_plain_urls_are_taken);
	g_test_add_func("/probe/local-port", a_load_names_its_local_port);
	return g_test_run();
}
