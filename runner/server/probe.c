#include "runner/server/probe.h"

#include <netdb.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "util/clock.h"
#include "util/error.h"
#include "util/io.h"

#define ADDRESSES_MAX 4
#define CONNECT_TIMEOUT_NS NS_PER_S
#define ANSWER_TIMEOUT_NS (10 * NS_PER_S)
/* A request costs a server that is starting far more than a refused connection does. */
#define PAUSE_AFTER_REQUEST_NS (10 * NS_PER_MS)

typedef struct {
	struct sockaddr_storage address;
	socklen_t size;
} SocketAddress;

/* The conversation with one address. */
typedef struct {
	SocketAddress peer;
	int fd;
	bool connected;
	/* With a socket, when to give it up; without, when to try again. */
	uint64_t deadline_ns;
	/* As much as "HTTP/1.1 200". */
	char answer[13];
	size_t received;
} Attempt;

struct probe {
	Attempt attempts[ADDRESSES_MAX];
	unsigned count;
	/* NULL if a connection is all that it takes. */
	char *request;
	char obstacle[80];
};

static GUri *parse_url(const char *url, GError **error)
{
	g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL);

	if (uri && strcmp(g_uri_get_scheme(uri), "http") == 0 && g_uri_get_host(uri) &&
	    *g_uri_get_host(uri) && !g_uri_get_userinfo(uri) && g_uri_get_port(uri) != 0 &&
	    !strpbrk(url, " \t\r\n"))
		return g_steal_pointer(&uri);
	fail(error, EINVAL,
	     "\"%s\" is not a plain URL like http://127.0.0.1:8080/health; for HTTPS or a "
	     "password, use ready-command",
	     url);
	return NULL;
}

bool endpoint_check_url(const char *url, GError **error)
{
	g_autoptr(GUri) uri = parse_url(url, error);

	return uri != NULL;
}

unsigned endpoint_local_port(const char *command)
{
	g_autoptr(GRegex) pattern = g_regex_new(
		"http(s?)://"
		"(?:(127\\.0\\.0\\.1|localhost|\\[::1\\])(?::(\\d{1,5}))?(?![\\w.:$-]))?",
		G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	if (!g_regex_match(pattern, command, 0, &match) || g_match_info_get_match_count(match) < 3)
		return 0;

	g_autofree char *secure = g_match_info_fetch(match, 1);
	g_autofree char *digits = g_match_info_fetch(match, 3);
	if (!digits || !*digits)
		return *secure ? 443 : 80;

	uint64_t port = g_ascii_strtoull(digits, NULL, 10);
	return port <= UINT16_MAX ? (unsigned)port : 0;
}

/* Returns 0, or an error of getaddrinfo(). */
static int add_addresses(Probe *probe, const char *host, unsigned port)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV }, *found;
	g_autofree char *service = g_strdup_printf("%u", port);
	int status = getaddrinfo(host, service, &hints, &found);

	if (status != 0)
		return status;
	for (struct addrinfo *info = found; info && probe->count < ADDRESSES_MAX;
	     info = info->ai_next) {
		Attempt *attempt = &probe->attempts[probe->count++];

		*attempt = (Attempt){ .fd = -1, .peer.size = info->ai_addrlen };
		memcpy(&attempt->peer.address, info->ai_addr, info->ai_addrlen);
	}
	freeaddrinfo(found);
	return 0;
}

Probe *probe_new_port(unsigned port)
{
	Probe *probe = g_new0(Probe, 1);

	add_addresses(probe, "127.0.0.1", port);
	add_addresses(probe, "::1", port);
	return probe;
}

static char *format_request(const char *url, GUri *uri)
{
	const char *authority = strstr(url, "//") + 2;
	const char *path = g_uri_get_path(uri), *query = g_uri_get_query(uri);

	return g_strdup_printf("GET %s%s%s HTTP/1.1\r\nHost: %.*s\r\nUser-Agent: perfmnt\r\n"
			       "Accept: */*\r\nConnection: close\r\n\r\n",
			       *path ? path : "/", query ? "?" : "", query ? query : "",
			       (int)strcspn(authority, "/?#"), authority);
}

Probe *probe_new_url(const char *url, GError **error)
{
	g_autoptr(GUri) uri = parse_url(url, error);

	if (!uri)
		return NULL;

	g_autoptr(Probe) probe = g_new0(Probe, 1);
	int port = g_uri_get_port(uri);
	int status = add_addresses(probe, g_uri_get_host(uri), port < 0 ? 80 : port);
	if (status != 0) {
		fail(error, EINVAL, "cannot find the host of %s: %s", url, gai_strerror(status));
		return NULL;
	}
	probe->request = format_request(url, uri);
	return g_steal_pointer(&probe);
}

void probe_free(Probe *probe)
{
	if (!probe)
		return;
	for (unsigned i = 0; i < probe->count; i++)
		close_if_open(&probe->attempts[i].fd);
	g_free(probe->request);
	g_free(probe);
}

static int start_connecting(const SocketAddress *peer)
{
	auto_close int fd =
		socket(peer->address.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0 || (connect(fd, (const struct sockaddr *)&peer->address, peer->size) < 0 &&
		       errno != EINPROGRESS))
		return -1;
	return g_steal_fd(&fd);
}

/* TCP connects a socket to itself if its ephemeral port happens to be the one that it calls. */
static bool is_own_peer(int fd, const SocketAddress *peer)
{
	SocketAddress own = { .size = sizeof(own.address) };

	return getsockname(fd, (struct sockaddr *)&own.address, &own.size) == 0 &&
	       own.size == peer->size && memcmp(&own.address, &peer->address, own.size) == 0;
}

/* 0 once it is connected, EINPROGRESS until then, or else why it never will be. */
static int connection_status(int fd, const SocketAddress *peer, int wait_ms)
{
	struct pollfd ready = { .fd = fd, .events = POLLOUT };
	/* A reset leaves no TIME_WAIT behind, which would keep the server from its port. */
	struct linger reset = { .l_onoff = 1 };
	socklen_t size = sizeof(int);
	int status;

	if (poll(&ready, 1, wait_ms) <= 0)
		return EINPROGRESS;
	if (getsockopt(fd, SOL_SOCKET, SO_ERROR, &status, &size) < 0)
		return errno;
	if (status != 0 || !is_own_peer(fd, peer))
		return status;
	setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
	return ECONNREFUSED;
}

bool probe_is_listening(const Probe *probe)
{
	for (unsigned i = 0; i < probe->count; i++) {
		const SocketAddress *peer = &probe->attempts[i].peer;
		auto_close int fd = start_connecting(peer);

		if (fd >= 0 && connection_status(fd, peer, 100 / (int)probe->count) == 0)
			return true;
	}
	return false;
}

static void hang_up(Attempt *attempt)
{
	close_if_open(&attempt->fd);
	attempt->connected = false;
	attempt->received = 0;
}

/* Notes the obstacle, and when to try again. Always returns false. */
static bool fail_attempt(Probe *probe, Attempt *attempt, const char *obstacle)
{
	/* What a server said tells more than that its other address is closed. */
	if (attempt->connected || !*probe->obstacle)
		g_strlcpy(probe->obstacle, obstacle, sizeof(probe->obstacle));
	attempt->deadline_ns = attempt->connected ? clock_now_ns() + PAUSE_AFTER_REQUEST_NS : 0;
	hang_up(attempt);
	return false;
}

static bool poll_connection(Probe *probe, Attempt *attempt)
{
	if (attempt->fd < 0) {
		attempt->fd = start_connecting(&attempt->peer);
		if (attempt->fd < 0)
			return fail_attempt(probe, attempt, g_strerror(errno));
		attempt->deadline_ns = clock_now_ns() + CONNECT_TIMEOUT_NS;
	}

	int status = connection_status(attempt->fd, &attempt->peer, 0);
	if (status != 0)
		return status != EINPROGRESS && fail_attempt(probe, attempt, g_strerror(status));
	attempt->connected = true;
	attempt->deadline_ns = clock_now_ns() + ANSWER_TIMEOUT_NS;
	if (probe->request && send(attempt->fd, probe->request, strlen(probe->request),
				   MSG_NOSIGNAL) != (ssize_t)strlen(probe->request))
		return fail_attempt(probe, attempt, "the request was not taken");
	return true;
}

static bool poll_answer(Probe *probe, Attempt *attempt)
{
	size_t wanted = sizeof(attempt->answer) - 1;
	ssize_t size = recv(attempt->fd, attempt->answer + attempt->received,
			    wanted - attempt->received, 0);

	if (size < 0 && errno == EAGAIN)
		return false;
	if (size <= 0)
		return fail_attempt(probe, attempt, "the connection was closed without an answer");
	attempt->received += size;
	if (attempt->received < wanted)
		return false;
	if (!g_regex_match_simple("^HTTP/\\d\\.\\d \\d{3}", attempt->answer, G_REGEX_RAW, 0))
		return fail_attempt(probe, attempt, "the answer is not HTTP");

	const char *status = attempt->answer + strlen("HTTP/1.1 ");
	g_autofree char *obstacle = g_strconcat("status ", status, NULL);
	return *status == '2' || fail_attempt(probe, attempt, obstacle);
}

static bool poll_attempt(Probe *probe, Attempt *attempt)
{
	bool due = clock_now_ns() >= attempt->deadline_ns;

	if (attempt->fd < 0 && !due)
		return false;
	if ((attempt->connected || poll_connection(probe, attempt)) &&
	    (!probe->request || poll_answer(probe, attempt))) {
		/* Left open, it would keep a server of one thread from everybody else. */
		hang_up(attempt);
		return true;
	}
	if (attempt->fd >= 0 && clock_now_ns() >= attempt->deadline_ns)
		fail_attempt(probe, attempt, "no answer");
	return false;
}

bool probe_poll(Probe *probe)
{
	for (unsigned i = 0; i < probe->count; i++)
		if (poll_attempt(probe, &probe->attempts[i]))
			return true;
	return false;
}

const char *probe_obstacle(const Probe *probe)
{
	for (unsigned i = 0; i < probe->count; i++)
		if (probe->attempts[i].connected && !g_str_has_prefix(probe->obstacle, "status"))
			return "no answer";
	return *probe->obstacle ? probe->obstacle : "no answer";
}
