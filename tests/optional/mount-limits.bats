#!/usr/bin/env bats
# The mount's limits that take a while to reach.
# shellcheck disable=SC2016
load ../e2e/common
load ../e2e/mount

setup() {
	enter_work_dir
	start_mount
}

teardown() {
	stop_mount
	leave_work_dir
}

@test "the 1,001st queued run is refused by name, and unmounting ends them all" {
	submit_gated first
	for _ in $(seq 1000); do
		echo 'command = true' >"$MNT/ctl"
	done
	run ! bash -c 'echo "command = true" >"$0"' "$MNT/ctl"
	[[ $output == *"File too large"* ]]
	grep -q 'limit of 1000 queued runs' "$MNT/error"
	perfmnt unmount "$MNT"
	[ "$(cat "$STORE"/*/state | uniq -c | xargs)" = "1001 interrupted" ]
}

daemon_kilobytes() {
	awk '$1 == "RssAnon:" { print $2 }' "/proc/$(daemon_pid)/status"
}

@test "walking 80,000 files does not grow the daemon" {
	printf '%s\n' 6.18 "$(uname -r)" | sort -CV || skip "needs Linux 6.18"
	! grep -q __asan_init "$BUILD/perfmnt" || skip "a sanitizer keeps freed memory"
	mount_run 'command = true' 'iterations = 1'
	for dir in {1..80}; do
		mkdir "$STORE/1/$dir"
		(cd "$STORE/1/$dir" && touch {1..1000})
	done
	[ "$(find "$RUN"/[0-9]* -type f -size 0 | wc -l)" = 80000 ]
	holds "$(daemon_kilobytes) < 10000"
}

@test "a second cancel kills a run whose cleanup hangs" {
	submit 'name = a' 'command = sleep 600' 'cleanup = echo $$ >pid; exec sleep 600'
	eventually test -e "$MNT/runs/a/iterations/1"
	echo cancel >"$MNT/runs/a/ctl"
	eventually test -s pid
	sleep 10.1
	echo cancel >"$MNT/runs/a/ctl"
	[ "$(await a)" = cancelled ]
	eventually has_gone "$(cat pid)"
}

@test "a stopped supervisor or checker is not waited for without end" {
	submit 'name = a' 'command = sleep 600'
	eventually grep -q 'perfmnt_live_rss_bytes{run="a"}' "$MNT/metrics.prom"
	kill -STOP "$(supervisor_pid a)"
	sleep 0.3
	run -1 timeout 20 grep perfmnt_live "$MNT/metrics.prom"
	timeout 1 grep -q '^bytes' "$MNT/runs/a/rss"

	exec 7>"$MNT/ctl"
	echo 'name = b' >&7
	kill -STOP "$(pgrep --newest --parent "$(daemon_pid)")"
	run ! bash -c 'echo "command = true" >&7'
	exec 7>&-
	grep -q 'did not answer in time' "$MNT/error"
}
