#!/usr/bin/env bats
# The long versions of tests/e2e/faults.bats. PERFMNT_SEED picks other moments and other damage.

load ../e2e/common
load ../e2e/mount
load ../e2e/faults

setup() { enter_work_dir; }
teardown() { stop_mount && leave_work_dir; }

@test "200 kills lose no iteration, and leave no process and no run running" {
	drive kills.py 200 "${PERFMNT_SEED:-2}"
}

@test "320 damaged runs hide no run, and never change a comparison" {
	drive damage.py 20 "${PERFMNT_SEED:-2}"
}

@test "the disk can fill up at any write of an iteration" {
	start_mount_on_small_disk
	for pages in {0..24}; do fills_up_at 2 "$pages"; done
}
