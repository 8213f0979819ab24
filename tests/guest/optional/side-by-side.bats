#!/usr/bin/env bats
# Runs with limits or `isolate`, beside other runs.
# guest: --kernel 6.1,6.12 --cpus 4
load ../../e2e/common
load ../../e2e/mount
load ../cgroups
load ../resources

setup() {
	enter_work_dir
	delegate "test$BATS_TEST_NUMBER"
	echo "$BASHPID" >"$GROUP/cgroup.procs"
	start_mount
}

teardown() {
	[ -z "${BYSTANDERS:-}" ] || kill "${BYSTANDERS[@]}"
	stop_mount
	leave_work_dir
}

# hold NAME LINE...: a run that lasts until open_gate.
hold() {
	mkfifo "$1.gate"
	submit "name = $1" 'collect = none' 'iterations = 1' "command = touch $1.began; cat $1.gate" "${@:2}"
}

@test "one run's OOM kill fails no other, and the last run to end restores the cgroup" {
	hold plain 'cpus = 0'
	eventually test -e plain.began
	submit 'name = hog' 'collect = none' 'cpus = 2' 'memory-limit = 16MiB' "command = $HOG"
	[ "$(await hog)" = failed ]
	open_gate plain
	[ "$(await plain)" = "done" ]

	hold first 'cpus = 0' 'cpu-limit = 1'
	eventually test -e first.began
	mount_run 'collect = none' 'iterations = 1' 'cpus = 2' 'cpu-limit = 1' 'command = true'
	[ -d "$GROUP/perfmnt-others" ]
	open_gate first
	[ "$(await first)" = "done" ]
	no_cgroup_is_left
	[ -z "$(<"$GROUP/cgroup.subtree_control")" ]
}

@test "a second run waits to isolate, and can be cancelled meanwhile" {
	start_bystanders
	hold first 'cpus = 2' 'isolate = yes'
	eventually test -e first.began
	for name in cancelled second; do
		hold "$name" 'cpus = 0' 'isolate = yes'
		eventually grep -qx 'phase isolating' "$MNT/runs/$name/progress"
		[ "$name" = second ] || echo cancel >"$MNT/runs/$name/ctl"
	done
	[ "$(await cancelled) $(affinities)" = 'cancelled 0-1 0-1 0 1 0-1' ]

	open_gate first
	eventually test -e second.began
	[ "$(affinities)" = '2-3 2-3 2-3 2 3' ]
	open_gate second
	[ "$(await second)" = "done" ]
	affinities_are_restored
}

@test "a program whose cpuset has no other CPU is named" {
	echo +cpuset >"$CGROUPS/cgroup.subtree_control"
	mkdir "$CGROUPS/confined"
	echo 3 >"$CGROUPS/confined/cpuset.cpus"
	sleep 9000 3>&- &
	BYSTANDERS=($!)
	echo $! >"$CGROUPS/confined/cgroup.procs"
	mount_run 'collect = none' 'iterations = 1' 'cpus = 3' 'isolate = yes' 'cpu-limit = 1' 'command = true'
	has "$RUN/warnings" "^sleep \(pid $!\) could not be moved off CPU 2-3"
	[ "$(cpus_of 1 $!)" = '0-3 3' ]
}
