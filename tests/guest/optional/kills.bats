#!/usr/bin/env bats
# The last test of limits.bats, at length.
# guest: --kernel 6.1,6.12 --cpus 4 --timeout 3600
load ../../e2e/common
load ../../e2e/mount
load ../resources

setup() { enter_work_dir; }
teardown() { stop_mount; }

@test "no cgroup, process or changed affinity is left after 100 random kills" {
	# As under systemd, perfmnt is not in the root cgroup.
	mkdir "$CGROUPS/session"
	echo "$BASHPID" >"$CGROUPS/session/cgroup.procs"
	start_bystanders
	kill_at_random 100
}
