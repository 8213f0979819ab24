#!/usr/bin/env bats
# shellcheck disable=SC2016 # the dollar signs in specs are for the benchmark's shell
# A process of the run is stopped, or the output blocks: no sample may include the pause.
# tests/guest/host-changes.bats has the cgroup freezer, and tests/unit/suspend.c a suspend.

load common
load mount

# In seconds. No iteration takes nearly as long by itself.
PAUSE=1.5

setup() {
	enter_work_dir
	# `./hold` waits in iteration 2 until the test says `go`, and leaves its caller's pid in `held`.
	printf '%s\n' '#!/bin/sh' '[ "$PERFMNT_ITERATION" = 2 ] || exit 0' \
		'echo $PPID >held.new && mv held.new held && read -r _ <gate' >hold
	chmod +x hold
	mkfifo gate
}

teardown() {
	if [ -n "${RUNNER:-}" ]; then
		kill -KILL "$RUNNER" 2>/dev/null || true
		wait "$RUNNER" || true
	fi
	stop_mount && leave_work_dir
}

# start LINE...: a run of three iterations, in r. Returns once it is held, with HELD set.
start() {
	printf '%s\n' 'iterations = 3' "$@" >spec.ini
	perfmnt run spec.ini -o r >/dev/null 3>&- &
	RUNNER=$!
	eventually test -e held
	HELD=$(<held)
}

go() { echo >gate; }
is_stopped() { grep -q '^State:.T' "/proc/$1/status"; }
parent_of() { awk '/^PPid/ { print $2 }' "/proc/$1/status"; }

# pause PID...: lets the held iteration go on while they are stopped.
pause() {
	kill -STOP "$@"
	eventually is_stopped "$1"
	go
	sleep "$PAUSE"
	kill -CONT "$@" 2>/dev/null || true
}

finish() {
	eventually grep -qv running r/state
	wait "$RUNNER"
	RUNNER=
	cat r/warnings
}

# measured METRIC: the numbers of the iterations that have it, none of which took as long as the pause.
measured() {
	awk -F'\t' -v metric="$1" -v pause="$PAUSE" '$4 == "measured" && $5 == metric {
		print ($6 < pause ? $1 : "too-long") }' r/tables/samples.tsv | paste -sd' '
}

# was_repeated METRIC CAUSE
was_repeated() {
	finish
	[ "$(measured "$1")" = "1 3 4" ]
	grep -q "^iteration 2: $2.*left out and run again" r/warnings
	grep -q '1 cut short' r/summary
	grep -qE '"failed": ?0' r/results.json
}

@test "an iteration whose command was stopped is run again, also past its timeout" {
	start 'command = ./hold; sleep 0.1' 'collect = none' "timeout = ${PAUSE}s"
	pause "$HELD"
	was_repeated wall_seconds 'the command was stopped'
}

@test "Ctrl-Z is no part of a server's start-up time" {
	start 'command = ./hold; echo up; exec sleep 60' '[server]' 'ready = up'
	pause "$RUNNER"
	was_repeated startup_seconds 'perfmnt was stopped'
}

@test "a plain command runs on under Ctrl-Z, and keeps its sample" {
	start 'command = ./hold; sleep 0.1'
	pause "$RUNNER"
	finish
	[ "$(measured wall_seconds)" = "1 2 3" ]
	grep -q '^iteration 2: perfmnt was stopped.*its times hold' r/warnings
}

@test "a command that had to wait for a stopped perfmnt to read its output is run again" {
	start 'command = ./hold; head -c 3000000 /dev/zero'
	pause "$RUNNER"
	was_repeated wall_seconds 'perfmnt was stopped'
}

@test "so is one whose end a stopped launcher saw late" {
	start 'command = ./hold; true'
	kill -STOP "$RUNNER"
	eventually is_stopped "$RUNNER"
	pause "$(parent_of "$HELD")" "$RUNNER"
	was_repeated wall_seconds "perfmnt's launcher was stopped"
}

@test "so is one whose server, load or service was stopped" {
	local serve='echo $$ >{}.pid; echo up; exec sleep 60' who pid
	for who in 'the server' '\[load l\]' '\[service s\]'; do
		rm -rf r held
		start "command = ${serve/'{}'/server}" 'primary = rate' '[server]' 'ready = up' \
			'[load l]' 'command = echo $$ >load.pid; ./hold; echo rate 0' \
			'[service s]' "command = ${serve/'{}'/service}" 'ready = up' \
			'[metrics]' 'rate = rate (\d)'
		pid=$(cat "$(grep -oE 'server|load|service' <<<"$who").pid")
		kill -STOP "$pid"
		eventually is_stopped "$pid"
		kill -CONT "$pid"
		go
		was_repeated rate "$who was stopped"
	done
}

@test "a stopped launcher of any kind holds up nothing" {
	local stop='[ $PERFMNT_ITERATION != 1 ] || kill -STOP $PPID'
	run_spec r 'iterations = 1' "setup = $stop" 'cleanup = kill -STOP $PPID' 'primary = wall_seconds' \
		"command = $stop; echo up; exec sleep 60" '[server]' 'ready = up' "ready-command = $stop" \
		'[load l]' "command = $stop" '[service s]' "command = $stop; echo up; exec sleep 60" 'ready = up'
	[ "$(field r/results/default/wall_seconds n)" = 1 ]
}

@test "a stopped process that only its parent is told of is a warning" {
	start 'command = sh -c "./hold; true" | cat'
	pause "$HELD"
	finish
	grep -q '^iteration 2: "sh", a process of the run, was stopped' r/warnings
}

@test "among very short iterations too, each that was stopped is replaced" {
	printf '%s\n' '#!/bin/sh' 'until grep -q "^State:.T" /proc/$1/status; do :; done' 'kill -CONT $1' >wake
	chmod +x wake
	run_spec r 'iterations = 60' \
		'command = case $PERFMNT_ITERATION in 20 | 61) ./wake $$ & kill -STOP $$; wait ;; esac'
	[ "$(measured wall_seconds)" = "$(seq 62 | grep -vxE '20|61' | paste -sd' ')" ]
	[ "$(awk -F'\t' '$4 == "measured" { print $3 }' r/tables/iterations.tsv | sort -n)" = "$(seq 60)" ]
}

@test "a command that is stopped at every try fails" {
	run -1 run_spec r 'command = kill -STOP $$' 'timeout = 0.2s'
	grep -q '^iteration 3: 3 tries in a row .* the command was stopped' r/error
}

@test "a pause does not use up the budget" {
	printf '%s\n' 'command = ./hold; echo 7' 'primary = x' "budget = ${PAUSE}s" '[metrics]' 'x = (7)' >spec.ini
	perfmnt run spec.ini -o r >/dev/null 3>&- &
	RUNNER=$!
	eventually test -e held
	pause "$RUNNER"
	finish
	# A constant metric is precise after five rounds, and as many again follow if they fit.
	[ "$(field r/results/default/x n)" = 10 ]
}

@test "an observation that was stopped is kept, with a warning" {
	printf '%s\n' "attach = $$" >spec.ini
	perfmnt run spec.ini -o r >/dev/null 3>&- &
	RUNNER=$!
	eventually grep -qs 'attached to' r/log
	kill -STOP "$RUNNER"
	eventually is_stopped "$RUNNER"
	kill -CONT "$RUNNER"
	kill -INT "$RUNNER"
	finish
	grep -q 'perfmnt was stopped.*the observation has a gap' r/warnings
}

@test "a mount's run notices a stop too, and takes no order of the daemon's for one" {
	start_mount
	submit 'name = a' 'iterations = 3' 'command = ./hold; echo up; exec sleep 60' '[server]' 'ready = up'
	eventually test -e held
	pause "$(supervisor_pid a)"
	[ "$(await a)" = "done" ]
	ln -s "$STORE/a" r
	[ "$(measured startup_seconds)" = "1 3 4" ]

	submit 'name = b' "attach = $$"
	eventually grep -qs 'attached to' "$STORE/b/log"
	echo stop >"$MNT/runs/b/ctl"
	[ "$(await b)" = "done" ]
	run -1 grep 'was stopped' "$STORE/b/warnings"
}

@test "a terminal that takes no output, as after Ctrl-S, holds up no run, and SIGTERM still ends perfmnt" {
	need_python pty
	printf '%s\n' 'command = sleep 0.3; echo up; exec sleep 60' 'iterations = 2' '[server]' 'ready = up' >spec.ini
	TERM=xterm "$PYTHON" -c '
import os, pty, termios
master, terminal = pty.openpty()
os.set_inheritable(master, True)
termios.tcflow(terminal, termios.TCOOFF)
os.dup2(terminal, 1)
os.dup2(terminal, 2)
os.execvp("perfmnt", "perfmnt run spec.ini -o r".split())' 3>&- &
	RUNNER=$!
	eventually grep -qsx "done" r/state
	[ "$(measured startup_seconds)" = "1 2" ]
	ends_on_sigterm() { ! kill "$RUNNER" || ! grep -qs '^State:.[^Z]' "/proc/$RUNNER/status"; }
	eventually ends_on_sigterm
}
