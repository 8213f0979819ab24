/* A few descriptors that go from process to process together. */
#pragma once

#define PARCEL_FDS_MAX 5

/* It owns them. All zeros is an empty one. */
typedef struct {
	unsigned count;
	int fds[PARCEL_FDS_MAX];
} Parcel;

/* These two never block. Sending leaves it empty, also when @socket_fd takes nothing. */
void parcel_send(Parcel *parcel, int socket_fd);
/* Gives an empty one if none has come. */
Parcel parcel_receive(int socket_fd);
void parcel_clear(Parcel *parcel);
