#!/usr/bin/env bats
# When a server counts as ready, and how it is told that it never will be.

load common
load server

# starts_late LINE...: the server listens after 0.2 s, and the load finds it there.
starts_late() {
	need ab
	run_spec r 'iterations = 1' "command = $SERVER start-ms=200 ${OPTIONS:-}" '[server]' "$@" \
		'[load once]' "command = ab -n 1 $URL"
	holds "$(sample startup_seconds) >= 0.2"
	holds "$(sample startup_seconds) < $(sample wall_seconds)"
	[ "$(sample errors)" = 0 ]
}

@test "ready waits for a line of output" {
	starts_late 'ready = ^listening on \d+$'
}

@test "ready-port waits for the port" {
	starts_late 'ready-port = {port}'
}

@test "ready-url waits for a 2xx answer" {
	OPTIONS=unavailable=3 starts_late "ready-url = $URL"
	grep -qx 'served 5' r/iterations/1/stdout
}

@test "ready-command waits for status 0" {
	starts_late "ready-command = ab -n 1 $URL"
}

@test "every condition that is given must hold" {
	run_spec r 'iterations = 1' "command = (sleep 0.3; touch up) & exec $SERVER" '[server]' \
		'ready = listening' 'ready-port = {port}' "ready-url = $URL" 'ready-command = test -e up'
	holds "$(sample startup_seconds) >= 0.3"
}

@test "with no load it measures start-up, as the server's own clock has it" {
	# shellcheck disable=SC2016 # the server's shell expands these
	run_spec r 'iterations = 1' '[server]' 'ready = ^took' '[metrics]' 'own_ns = ^took (\d+)' '[run]' \
		'command = t=$(date +%s%N); sleep 0.3; echo took $(($(date +%s%N) - t)); exec sleep 60'
	[ "$(field r/info primary)" = startup_seconds ]
	holds "$(sample startup_seconds) >= $(sample own_ns) / 1e9"
	holds "$(sample startup_seconds) < $(sample own_ns) / 1e9 + 2"
}

@test "a ready line that an earlier start left in the log does not count" {
	for redirection in '>>' '>'; do
		echo ready >app.log
		rm -rf r
		run_spec r 'iterations = 2' \
			"command = cat app.log; sleep 0.15; echo ready $redirection app.log; exec sleep 60" \
			'[server]' 'log = app.log' 'ready = ^ready'
		[ "$(field r/results/default/startup_seconds n)" = 2 ]
		holds "$(field r/results/default/startup_seconds min) >= 0.15"
	done
}

@test "a server that exits at start fails at once, with its last words" {
	run -1 run_spec r 'command = echo no licence >&2; exit 7' '[server]' 'ready-port = {port}' \
		'start-timeout = 1h' '[load l]' 'command = touch loaded'
	fails_with 'the server ended before it was ready: it exited with status 7: no licence'
	[ ! -e loaded ]
}

@test "a server that puts itself in the background is told not to" {
	run -1 run_spec r 'command = sleep 60 &' '[server]' 'ready = never' 'start-timeout = 1h'
	fails_with 'must stay in the foreground'
}

@test "a fail line ends the wait" {
	run -1 run_spec r 'command = echo ERROR no database; exec sleep 600' '[server]' 'ready = never' \
		'fail = ERROR' 'start-timeout = 1h'
	fails_with 'ERROR no database'
}

@test "a fail line after the ready line does not count" {
	printf 'up\nERROR a client went away\n' >lines
	run_spec r 'iterations = 1' 'command = cat lines; exec sleep 600' '[server]' 'ready = up' 'fail = ERROR'
	[ "$(field r/results/default/startup_seconds n)" = 1 ]
}

@test "a server that never gets ready fails with the condition that did not hold" {
	never() {
		rm -rf r
		run -1 run_spec r "command = $1" '[server]' 'start-timeout = 0.2s' "${@:3}"
		fails_with 'was not ready within 200 ms'
		grep -qE "$2" r/error
	}
	never 'sleep 600' 'no line of its output matches "up"' 'ready = up'
	never 'yes' 'there is no log app.log' 'ready = y' 'log = app.log'
	never 'sleep 600' 'port [0-9]+ .*refused' 'ready-port = {port}'
	never "$SERVER silent=1" '/ping gives: ' "ready-url = $URL"
	never 'sleep 600' 'ready-command has not ended' 'ready-command = sleep 600'
}

@test "a port that answers already is a failure, and gets no load" {
	start_other_server
	for condition in "ready-port = $PORT" "ready-url = http://127.0.0.1:$PORT/" 'ready = up'; do
		rm -rf r
		run -1 run_spec r 'command = touch started; echo up; sleep 60' '[server]' "$condition" \
			'[load l]' "command = echo http://127.0.0.1:$PORT/ >loaded"
		fails_with 'is already answering'
	done
	[ ! -e started ]
	[ ! -e loaded ]
}
