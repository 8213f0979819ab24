#!/usr/bin/env bats
# A server's results, through the mount.
load common
load mount

setup() {
	enter_work_dir
	start_mount
}

teardown() {
	stop_mount
	leave_work_dir
}

@test "a sweep of a server that leaves the foreground is read from the mount" {
	need hey
	name=$(submit 'iterations = 2' "command = $WORKLOADS/http-server {port} detach=1 sleep-us=1000" \
		'[server]' 'ready-port = {port}' 'pidfile = server.pid' \
		'[load s]' 'command = hey -n 20 -c 1 -q {rate} http://127.0.0.1:{port}/' 'rate = 4000..8000 step 4000' \
		'[run]' 'primary = startup_seconds')
	[ "$(await "$name")" = "done" ]
	# A request takes a millisecond, so neither rate can be achieved.
	[ "$(cut -f 3-5 "$MNT/runs/$name/tables/steps.tsv" | xargs)" = 'target_rps iterations held 4000 2 0 8000 2 0' ]
	grep -q 'no rate of \[load s\] held: at 4000/s only' "$MNT/runs/$name/warnings"
	[ ! -e "$MNT/runs/$name/results/default/max_rate_rps" ]
	[ ! -e "/proc/$(cat server.pid)" ]
}
