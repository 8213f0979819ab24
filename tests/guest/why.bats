#!/usr/bin/env bats
# The BPF program that records waits, on each kernel and architecture.
# guest: --arch x86-64 --kernel 6.1,6.12 --cpus 2
# guest: --arch arm64 --kernel 6.1
load ../e2e/common
load ../e2e/why

@test "it loads, and follows a child to its sleep" {
	explain 'command = planted child 300' '[why]' 'iterations = 1'
	run ! grep BPF out/why out/warnings
	near "$(part default sleep 'usleep < child_work')" 0.3 0.15
	holds "$(part default running usual_work) > 0"
	adds_up
}

@test "where perf is closed to users, the broker gives them waits but no stacks" {
	echo 3 >/proc/sys/kernel/perf_event_paranoid
	run ! unprivileged perf stat -e task-clock:u true
	unit-bpf-waits -p /waits/a_user_gets_their_own_waits_and_stacks_if_perf_would_give_them | grep 'no stacks'
}
