#include "tests/fuzz/kernel.h"

#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include "collectors/perf/perf-ring.h"
#include "util/io.h"

/* Far smaller than was asked for, so that a short input wraps around it and fills it. */
#define RING_BYTES 1024
#define RINGS_MAX 8192

static struct perf_event_mmap_page *rings[RINGS_MAX];
static unsigned ring_count;

int __wrap_perf_event_open_fd(struct perf_event_attr *attr, pid_t pid, int cpu);
PerfRing *__wrap_perf_ring_new(int fd, size_t data_bytes);
PerfRing *__real_perf_ring_new(int fd, size_t data_bytes);

int __wrap_perf_event_open_fd(G_GNUC_UNUSED struct perf_event_attr *attr, G_GNUC_UNUSED pid_t pid,
			      G_GNUC_UNUSED int cpu)
{
	return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
}

PerfRing *__wrap_perf_ring_new(G_GNUC_UNUSED int fd, G_GNUC_UNUSED size_t data_bytes)
{
	auto_close int memory = memfd_create("ring", MFD_CLOEXEC);
	size_t bytes = (size_t)getpagesize() + RING_BYTES;

	g_assert_cmpint(ftruncate(memory, (off_t)bytes), ==, 0);
	rings[ring_count++] = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
	return __real_perf_ring_new(memory, RING_BYTES);
}

void kernel_forget_rings(void)
{
	while (ring_count > 0)
		munmap(rings[--ring_count], (size_t)getpagesize() + RING_BYTES);
}

static void append(struct perf_event_mmap_page *ring, const char *bytes, size_t size)
{
	char *data = (char *)ring + getpagesize();

	for (size_t i = 0; i < size; i++)
		data[ring->data_head++ % RING_BYTES] = bytes[i];
}

bool kernel_write(unsigned index, struct perf_event_header header, const void *body,
		  size_t body_size, const void *trailer, size_t trailer_size)
{
	struct perf_event_mmap_page *ring = rings[index % ring_count];
	size_t padding = -body_size % 8;

	header.size = sizeof(header) + body_size + padding + trailer_size;
	if (ring->data_head - ring->data_tail + header.size >= RING_BYTES)
		return false;
	append(ring, (const char *)&header, sizeof(header));
	append(ring, body, body_size);
	append(ring, (const char[8]){ 0 }, padding);
	append(ring, trailer, trailer_size);
	return true;
}

uint64_t choose(Choices *choices, size_t bytes)
{
	uint64_t value = 0;

	for (size_t i = 0; i < bytes && choices->size > 0; i++, choices->size--)
		value |= (uint64_t)(unsigned char)*choices->data++ << 8 * i;
	return value;
}
