#!/usr/bin/env bats
# A mount on a machine that leaves it almost no CPU time.

load ../e2e/common
load ../e2e/mount

setup() { enter_work_dir; }
teardown() { stop_mount && leave_work_dir; }

@test "a spec whose check waits for a CPU past the deadline is still judged on its own merits" {
	local cpu checker writer start hogs=()
	start_mount
	printf '%s\n' 'command = true' '[params]' 'n = 1..1000' '[metrics]' >spec.ini
	seq -f 'm%g = {n}(.)' 256 >>spec.ini
	for cpu in $(seq $((4 * $(nproc)))); do
		setsid timeout 15 sh -c 'while :; do :; done' "$cpu" 3>&- &
		hogs+=($!)
	done
	start=$SECONDS
	cp spec.ini "$MNT/ctl" 3>&- &
	writer=$!
	until checker=$(pgrep -P "$(daemon_pid)" -f check); do kill -0 "$writer"; done
	renice -n 19 -p "$checker"
	[ ! -e "/proc/$checker/autogroup" ] || echo 19 >"/proc/$checker/autogroup"
	wait "$writer" && false
	kill "${hogs[@]}" || true
	grep 'limit of 64 MiB' "$MNT/error"
	((SECONDS - start > 10)) || skip "this machine checked the spec before the deadline"
}
