#!/usr/bin/env bats
# Servers and services that leave the foreground, and the first response.

load common
load server

# detached OPTIONS LINE...
detached() {
	serve "detach=1 $1" 'pidfile = server.pid' "${@:2}"
}

@test "a server that leaves the foreground is measured and stopped" {
	need ab
	detached 'work-us=2000 resident-mib=30' '[load l]' "command = echo \$PERFMNT_PID >seen; ab -n 100 $URL"
	cmp seen server.pid
	holds "$(pulse 1 cpu_seconds) >= 0.18 && $(sample cpu_seconds) >= 0.2"
	holds "$(sample rss_bytes) >= 30 * 2 ^ 20 && $(sample wall_seconds) >= 0.2"
	grep -qx 'served 100' r/iterations/1/stdout
	[ ! -e "/proc/$(cat seen)" ]
	does_not_warn 'left 1 process'
}

@test "without a pidfile, the way out is named" {
	run -1 serve 'detach=1 start-ms=30000'
	fails_with 'it must stay in the foreground, or have a "pidfile"'
}

@test "a pidfile that names another's process is not followed" {
	start_other_server
	echo "$BACKGROUND" >stale.pid
	run -1 serve detach=1 'pidfile = stale.pid' 'start-timeout = 2s'
	fails_with "the pidfile stale.pid: $BACKGROUND is no process that the command started"
	kill -0 "$BACKGROUND"
	[ ! -e "/proc/$(cat server.pid)" ]
}

@test "a server that dies in the background fails at once, whatever it leaves" {
	need ab
	run -1 run_spec r 'iterations = 1' "command = sleep 600 & $SERVER detach=1 exit-after=5" \
		'[server]' 'ready = ^listening' 'pidfile = server.pid' '[load l]' "command = ab -n 9 $URL; sleep 600"
	fails_with 'the server ended before perfmnt stopped it: it exited with status 3'
}

@test "a server that dies under a start script which lives on fails too" {
	need ab
	run -1 run_spec r 'iterations = 1' 'primary = startup_seconds' \
		"command = $SERVER exit-after=5 & echo \$! >pid; wait; touch reaped; exec sleep 600" \
		'[server]' 'ready = ^listening' 'pidfile = pid' \
		'[load l]' "command = ab -n 9 $URL; until [ -e reaped ]; do sleep 0.02; done"
	fails_with "the server has gone: its pidfile named process $(cat pid), which has exited"
}

@test "a start script that fails, or leaves nothing, is named" {
	run -1 run_spec r 'command = sleep 600 & exit 4' '[server]' 'ready = up' 'pidfile = p'
	fails_with 'the server ended before it was ready: it exited with status 4'
	rm -r r
	run -1 run_spec r 'command = true' '[server]' 'ready = up' 'pidfile = p'
	fails_with 'it left no process running'
}

@test "a server that reaches its timeout before it is ready says what was awaited" {
	run -1 run_spec r 'command = echo up; sleep 600 &' 'timeout = 1s' '[server]' 'ready = up' 'pidfile = absent.pid'
	fails_with 'the server was not ready (the pidfile absent.pid: '
	fails_with 'its timeout of 1.00 s'
}

@test "PostgreSQL runs under pg_ctl, and Redis as a daemonized service" {
	need_postgres
	need_redis
	share_programs
	cat >spec.ini <<-'END'
		iterations = 2
		primary = startup_seconds
		setup = initdb --no-sync -A trust data
		command = pg_ctl -D data -l data/log -o "-h 127.0.0.1 -p {port} -k '' -F" start
		stop-signal = INT
		[server]
		log = data/log
		ready = ready to accept connections
		pidfile = data/postmaster.pid
		[load l]
		command = test $PERFMNT_PID = $(head -n 1 data/postmaster.pid) && redis-cli -s redis.sock ping
		[service redis]
		command = redis-server --port 0 --unixsocket redis.sock --save '' --daemonize yes --pidfile redis.pid
		ready-command = test -S redis.sock
		pidfile = redis.pid
	END
	as_known_user timeout 90 perfmnt run spec.ini -o r
	grep -qx PONG r/iterations/2/pulses/1/stdout
	[ "$(grep -c 'database system is shut down' data/log)" = 2 ]
	# Each removes its pidfile as it stops in good order.
	[ ! -e data/postmaster.pid ]
	[ ! -e redis.pid ]
}

@test "first_response_seconds runs to the first good answer" {
	serve first-ms=300 "first-request = $URL"
	holds "$(sample first_response_seconds) - $(sample startup_seconds) >= 0.3"
	holds "$(sample first_response_seconds) <= $(sample wall_seconds)"
	grep -qx 'served 1' r/iterations/1/stdout

	rm -r r
	serve 'first-ms=100 unavailable=2' "ready-url = $URL" 'ready-command = sleep 0.1'
	holds "$(sample first_response_seconds) >= 0.1"
	holds "$(sample startup_seconds) - $(sample first_response_seconds) >= 0.1"

	rm -r r
	serve ''
	[ -z "$(sample first_response_seconds)" ]
}
