#!/usr/bin/env bats

load ../e2e/common
load ../e2e/mount
load ../e2e/faults

setup() { enter_work_dir; }
teardown() { stop_mount && leave_work_dir; }

@test "32 readers and 8 writers for ten minutes: no torn read, no lost run, and no growth" {
	drive soak.py "${PERFMNT_SOAK_SECONDS:-600}" "${PERFMNT_SOAK_PAUSE:-0.1}"
}
