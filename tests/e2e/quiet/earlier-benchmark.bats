#!/usr/bin/env bats
# These run alone, because every run on the machine would warn of what they leave running.

load ../common
load ../server

@test "a process is a leftover once its run has gone, and not before" {
	# shellcheck disable=SC2016 # the command's shell expands these
	echo 'command = sleep 60 & echo $! $PPID >pids.new; mv pids.new pids; wait' >spec.ini
	perfmnt run spec.ini -o earlier 3>&- &
	BACKGROUND=$!
	eventually test -e pids
	read -r command launcher <pids
	run_spec r 'command = true' 'iterations = 1'
	does_not_warn "(pid $command)"

	# Neither gets the chance to clean up after the other.
	kill -STOP "$BACKGROUND"
	kill -KILL "$launcher" "$BACKGROUND"
	wait "$BACKGROUND" || true
	BACKGROUND=$command
	eventually grep -qx sleep "/proc/$command/comm"
	rm -r r
	run_spec r 'command = true' 'iterations = 1'
	warns 'a process from an earlier benchmark is still running'
	warns "sleep (pid $command)"
}
