#!/usr/bin/env bats
# On a busy machine, a command with many brief waits mostly waits for a CPU after each wake-up.
load ../common
load ../why

@test "fsync is found" {
	need_bpf
	need_disk
	retry finds disk 'fsync < save_index' 'wall - cpu - runqueue' fsync 60 index
}

@test "waits that differ only in their callers are told apart, though few of their stacks are copied" {
	need_bpf
	ROUNDS=3 retry finds sleep 'usleep < nap_longer' 'wall - cpu - runqueue' naps 600
	[ "$(grep -c 'distant callers' out/warnings)" = 0 ]
}

@test "where their callers are too distant for that, there is a warning" {
	need_bpf
	explain 'command = planted naps 1200 in-large-frames' '[why]' 'iterations = 1'
	grep 'differ only in distant callers' out/warnings
}
