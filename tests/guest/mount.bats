#!/usr/bin/env bats
# A mount on each kernel. counters.bats has the same on arm64.
# guest: --arch x86-64 --kernel 6.1,6.12 --cpus 2
load ../e2e/common
load ../e2e/mount

setup() {
	enter_work_dir
}

teardown() {
	stop_mount
	leave_work_dir
}

@test "root mounts, and a run takes its tenancy from BPF" {
	start_mount
	mount_run 'command = id -u' 'iterations = 1' 'tenancy-source = bpf'
	[ "$(cat "$RUN/iterations/1/stdout")" = 0 ]
	[ "$(field "$RUN/info" tenancy_source)" = bpf ]
}

@test "a user mounts, and a run has that user's id" {
	start_unprivileged_mount
	mount_run 'command = id -u' 'iterations = 1'
	[ "$(as_mounter cat "$RUN/iterations/1/stdout")" = "$OTHER_UID" ]
}
