#include "util/parcel.h"

#include <string.h>
#include <sys/socket.h>

#include "util/io.h"

typedef struct {
	_Alignas(struct cmsghdr) char bytes[CMSG_SPACE(sizeof(int) * PARCEL_FDS_MAX)];
} Control;

void parcel_send(Parcel *parcel, int socket_fd)
{
	size_t size = parcel->count * sizeof(int);
	Control control = { 0 };
	struct msghdr message = { .msg_control = &control, .msg_controllen = CMSG_SPACE(size) };
	struct cmsghdr *header = CMSG_FIRSTHDR(&message);

	if (size == 0)
		return;
	header->cmsg_level = SOL_SOCKET;
	header->cmsg_type = SCM_RIGHTS;
	header->cmsg_len = CMSG_LEN(size);
	memcpy(CMSG_DATA(header), parcel->fds, size);
	sendmsg(socket_fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
	parcel_clear(parcel);
}

Parcel parcel_receive(int socket_fd)
{
	Parcel parcel = { 0 };
	Control control;
	/* Without the padding, for which the kernel would hand over one more. */
	struct msghdr message = { .msg_control = &control,
				  .msg_controllen = CMSG_LEN(sizeof(parcel.fds)) };

	if (recvmsg(socket_fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) < 0)
		return parcel;

	const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
	if (header && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS) {
		parcel.count = (header->cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(parcel.fds, CMSG_DATA(header), parcel.count * sizeof(int));
	}
	return parcel;
}

void parcel_clear(Parcel *parcel)
{
	while (parcel->count > 0)
		close_if_open(&parcel->fds[--parcel->count]);
}
