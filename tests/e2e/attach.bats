#!/usr/bin/env bats
# How `attach` and `scope` choose what to observe, and when they end.

load common

setup() {
	enter_work_dir
	started=()
	MARK=60.$RANDOM$RANDOM
}

teardown() {
	((${#started[@]} == 0)) || kill "${started[@]}" 2>/dev/null || true
	leave_work_dir
}

start() {
	"$@" 3>&- &
	started+=($!)
}

@test "attaching by pid ends when the last listed process exits" {
	start sleep 60
	start sleep 60
	echo "attach = ${started[*]}" >spec.ini
	start perfmnt run spec.ini -o r
	eventually grep -qs "attached to ${started[1]}" r/log
	kill "${started[0]}"
	sleep 0.3
	[ "$(cat r/state)" = running ]
	kill "${started[1]}"
	wait "${started[2]}"
	[ "$(field r/info attached)" = "${started[0]} ${started[1]}" ]
	[ "$(field r/info "attached.${started[0]}")" = "sleep 60" ]
}

@test "a pattern finds processes that appear later, SIGINT ends it as done, and they live on" {
	echo "attach = ^sleep $MARK" >spec.ini
	start perfmnt run spec.ini -o r
	eventually grep -qsx running r/state
	start sleep "$MARK"
	eventually grep -q "attached to ${started[1]}" r/log
	kill -INT "${started[0]}"
	wait "${started[0]}"
	[ "$(cat r/state)" = "done" ]
	[ "$(field r/info attached)" = "${started[1]}" ]
	kill -0 "${started[1]}"
}

@test "a pattern never matches perfmnt or the submitter's ancestors, and no match fails" {
	run -1 bash -c "printf 'attach = $MARK\nduration = 0.3s' | perfmnt run - -o $MARK; exit"
	grep -q 'no process .* matched' "$MARK/error"
}

@test "a pid that does not exist is named" {
	run -1 run_spec r 'attach = 2147483647'
	grep -q 'there is no process 2147483647' r/error
}

@test "duration sets how long it observes" {
	start sleep 60
	run_spec r "attach = ${started[0]}" 'duration = 0.3s'
	holds "$(field r/results/default/wall_seconds mean) >= 0.3"
	holds "$(field r/results/default/wall_seconds mean) < 30"
}
