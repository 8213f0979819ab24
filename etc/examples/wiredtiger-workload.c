/*
 * Usage: wiredtiger-workload DATABASE LOGS CACHE_SIZE
 * Two threads insert and look up records while a third takes checkpoints. WiredTiger writes its
 * operation tracking logs to LOGS. Both directories must exist, and LOGS must be absolute.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <wiredtiger.h>

#define WRITERS 2
#define INSERTS 4000
#define TABLE "table:records"

static WT_CONNECTION *connection;
static atomic_int writers_started, writers_ended;

static void check(int status, const char *action)
{
	if (status == 0)
		return;
	fprintf(stderr, "cannot %s: %s\n", action, wiredtiger_strerror(status));
	exit(1);
}

static WT_SESSION *open_session(void)
{
	WT_SESSION *session;

	check(connection->open_session(connection, NULL, NULL, &session), "open a session");
	return session;
}

static void *write_records(void *session_data)
{
	WT_SESSION *session = session_data;
	int writer = writers_started++;
	WT_CURSOR *cursor;
	char key[32], value[200];

	check(session->open_cursor(session, TABLE, NULL, NULL, &cursor), "open a cursor");
	for (unsigned i = 0; i < INSERTS; i++) {
		/* Scattered keys, so that the inserts touch the whole tree. */
		snprintf(key, sizeof(key), "%08x-%d", i * 2654435761U, writer);
		snprintf(value, sizeof(value), "%0190u", i);
		cursor->set_key(cursor, key);
		cursor->set_value(cursor, value);
		check(cursor->insert(cursor), "insert");
		if (i % 4 == 0) {
			cursor->set_key(cursor, key);
			check(cursor->search(cursor), "search");
		}
	}
	writers_ended++;
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t writers[WRITERS];
	char config[4400];

	if (argc != 4) {
		fputs("Usage: wiredtiger-workload DATABASE LOGS CACHE_SIZE\n", stderr);
		return 2;
	}
	snprintf(config, sizeof(config),
		 "create,cache_size=%s,operation_tracking=(enabled=true,path=\"%s\")", argv[3],
		 argv[2]);
	check(wiredtiger_open(argv[1], NULL, config, &connection), "open the database");

	WT_SESSION *session = open_session();
	check(session->create(session, TABLE, "key_format=S,value_format=S"), "create the table");
	for (int i = 0; i < WRITERS; i++)
		check(pthread_create(&writers[i], NULL, write_records, open_session()),
		      "start a thread");
	while (writers_ended < WRITERS) {
		usleep(20000);
		check(session->checkpoint(session, NULL), "take a checkpoint");
	}
	for (int i = 0; i < WRITERS; i++)
		pthread_join(writers[i], NULL);

	/* This writes out the records that the sessions still hold. */
	check(connection->close(connection, NULL), "close the database");
	return 0;
}
