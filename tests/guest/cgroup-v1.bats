#!/usr/bin/env bats
# What host-changes.bats tests under cgroup v2. A controller can be in only one of the two.
# guest: --kernel 6.1 --cpus 2
load ../e2e/common
load cgroups

V1=/run/cgroup-v1

setup_file() {
	mkdir "$V1"
	mount -t cgroup -o cpu,memory,freezer none "$V1"
}

setup() {
	enter_work_dir
	NAME=/test$BATS_TEST_NUMBER GROUP=$V1/test$BATS_TEST_NUMBER
	mkdir -p "$GROUP/leaf"
}

teardown() { leave_work_dir; }

@test "a parent's quota is named" {
	inside "$GROUP/leaf" bare r 'iterations = 1' "command = echo 20000 >$GROUP/cpu.cfs_quota_us; $SPIN"
	has r/warnings "^iteration 1: the CPU quota of the cgroup $NAME \(cpu.cfs_quota_us\)"
}

@test "an OOM kill inside a pipeline fails the run, and names the limit" {
	echo 24M >"$GROUP/memory.limit_in_bytes"
	run -1 inside "$GROUP/leaf" bare r "command = $HOG | true"
	has r/error "^iteration 1: .*OOM killer.*memory.limit_in_bytes of the cgroup $NAME, which is 24.0 MiB"
}

@test "a freeze is no part of any sample" {
	mkfifo ask thawed
	(
		read -r launcher <ask
		eventually grep -qE 'ep_poll|epoll' "/proc/$launcher/wchan"
		echo FROZEN >"$GROUP/freezer.state"
		eventually grep -q FROZEN "$GROUP/freezer.state"
		echo THAWED >"$GROUP/freezer.state"
		echo >thawed
	) 3>&- &
	# shellcheck disable=SC2016
	inside "$GROUP/leaf" bare r 'iterations = 1' \
		'command = [ $PERFMNT_ITERATION != 1 ] || { echo $PPID >ask; read -r _ <thawed; }'
	[ "$(measured r)" = 2 ]
	has r/warnings "^iteration 1: perfmnt's launcher was stopped or frozen"
}
