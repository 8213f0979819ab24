#include "runner/spec/port.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include "util/error.h"
#include "util/io.h"

/* The socket is only bound, never listened on, so nothing can reach it. */
static unsigned ask_kernel(int family)
{
	auto_close int fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} address = { .v6 = { .sin6_family = family } };
	socklen_t size = family == AF_INET6 ? sizeof(address.v6) : sizeof(address.v4);
	const int no = 0;

	if (fd < 0 ||
	    (family == AF_INET6 &&
	     setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof(no)) < 0) ||
	    bind(fd, &address.any, size) < 0 || getsockname(fd, &address.any, &size) < 0)
		return 0;
	return ntohs(family == AF_INET6 ? address.v6.sin6_port : address.v4.sin_port);
}

unsigned port_find_free(GError **error)
{
	static unsigned previous;
	unsigned port = 0;

	for (int tries = 0; tries < 10 && (port == 0 || port == previous); tries++) {
		port = ask_kernel(AF_INET6);
		if (port == 0)
			port = ask_kernel(AF_INET);
	}
	if (port == 0)
		fail_errno(error, "cannot find a free port for {port}");
	previous = port;
	return port;
}
