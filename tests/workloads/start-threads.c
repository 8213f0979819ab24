/* Usage: start-threads COUNT. Starts that many threads that do nothing, and waits for them. */
#include <pthread.h>
#include <stdlib.h>

#define THREADS_MAX 1000

static void *nothing(void *data)
{
	return data;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS_MAX];
	int count = argc == 2 ? atoi(argv[1]) : -1;

	if (count < 0 || count > THREADS_MAX)
		return 2;
	for (int i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, nothing, NULL) != 0)
			return 1;
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
