#!/usr/bin/env bats
# shellcheck disable=SC2016 # the dollar signs in specs are for the benchmark's shell
# The host changes under a run, or holds it back. CPUs 4 and 5 are isolated.
# guest: --kernel 6.1,6.12 --cpus 6 --append isolcpus=4,5
load ../e2e/common
load ../e2e/mount
load cgroups

CGROUPS=/sys/fs/cgroup

setup_file() {
	echo '+cpu +cpuset +memory' >"$CGROUPS/cgroup.subtree_control"
}

setup() {
	enter_work_dir
	GROUP=$CGROUPS/test$BATS_TEST_NUMBER
	mkdir -p "$GROUP/leaf"
}

teardown() {
	stop_mount
	eventually find "$CGROUPS" -mindepth 1 -depth -type d -delete
	leave_work_dir
}

# count FILE KEY: as the kernel has it.
count() { field "$GROUP/$1" "$2"; }

# These come first, as a partition gives every process the isolated CPUs too.
@test "isolated CPUs are used when they are listed, and several threads on them are a warning" {
	local where='grep Cpus_allowed_list /proc/self/status'
	share_programs
	printf '%s\n' 'collect = none' 'iterations = 1' 'cpus = 5' "command = $where" >spec.ini
	unprivileged perfmnt run spec.ini -o r
	[ "$(cut -f2 r/iterations/1/stdout)" = 5 ]
	run ! grep isolated r/warnings

	start_mount
	mount_run 'collect = none' 'iterations = 1' 'cpus = 4-5' "command = $where | cat"
	[ "$(cut -f2 "$RUN/iterations/1/stdout")" = 4-5 ]
	has "$RUN/warnings" 'does not spread threads over isolated CPUs \(4-5\)'
	mount_run 'collect = tenancy' 'tenancy-source = switch-records' 'iterations = 1' 'cpus = 4-5' 'command = true'
	run ! grep isolated "$RUN/warnings"
}

@test "they are never chosen, and taskset or a cpuset can forbid them" {
	taskset -c 0-5 perfmnt check - <<<'command = true' | grep -E 'cpus +2-3$'
	printf '%s\n' 'cpus = 4' 'command = true' >spec.ini
	run -2 taskset -c 0-1 perfmnt check spec.ini
	[[ $output == *"choose from 0-1, or start perfmnt"*taskset* ]]
	echo 0-3 >"$GROUP/cpuset.cpus"
	run -2 inside "$GROUP/leaf" perfmnt check spec.ini
	[[ $output == *"choose from 0-3, or add it to the cpuset"* ]]
}

@test "a parent's quota is named, with the time that the kernel counted" {
	bare free 'command = sleep 0.05' 'iterations = 1'
	run ! grep quota free/warnings

	# Only while the command runs, so that all of the kernel's count is the iteration's.
	inside "$GROUP/leaf" bare r 'iterations = 1' \
		"command = echo 20000 100000 >$GROUP/cpu.max; $SPIN; echo max >$GROUP/cpu.max"
	has r/warnings "CPU quota of the cgroup /${GROUP##*/} \(cpu.max\) throttled .*lift the quota"
	told=$(sed -nE 's/.*throttled the run for ([0-9.]+) ms.*/\1e3/p; s/.*throttled the run for ([0-9.]+) s.*/\1e6/p' r/warnings)
	holds "$told > 0.9 * $(count cpu.stat throttled_usec) && $told < 1.01 * $(count cpu.stat throttled_usec)"
}

@test "so is one above a container, which cannot see it" {
	echo +cpu >"$GROUP/cgroup.subtree_control"
	exec 8>"$GROUP/cpu.max"
	printf '%s\n' 'collect = none' 'iterations = 1' "command = touch began; until [ -e capped ]; do sleep 0.05; done; $SPIN" >spec.ini
	(eventually test -e began && echo 20000 100000 >&8 && touch capped) 3>&- &
	inside "$GROUP/leaf" unshare --cgroup --mount sh -c \
		"umount -l $CGROUPS && mount -t cgroup2 none $CGROUPS && perfmnt run spec.ini -o r"
	has r/warnings 'CPU quota above this container'
}

@test "an OOM kill fails its iteration, also inside a pipeline, and names the limit" {
	echo 24M >"$GROUP/memory.max"
	run -1 inside "$GROUP/leaf" bare r "command = $HOG"
	has r/error "OOM killer.*raise memory.max of the cgroup /${GROUP##*/}, which is 24.0 MiB.*SIGKILL"

	inside "$GROUP/leaf" bare piped 'iterations = 3' 'on-failure = continue' \
		"command = [ \$PERFMNT_ITERATION != 2 ] || $HOG | true"
	[ "$(count memory.events oom_kill)" = 2 ]
	[ "$(measured piped)" = "1 3" ]
	has piped/warnings '^iteration 2: .*OOM killer'
}

@test "outside any memory cgroup, an OOM kill is a warning" {
	echo 8M >"$GROUP/memory.max"
	bare r 'iterations = 1' "command = sh -c 'echo \$\$ >$GROUP/leaf/cgroup.procs; exec $HOG'; true"
	has r/warnings 'OOM killer ended a process on this machine'
}

@test "a CPU that goes offline costs an iteration, and the run if it stays away" {
	local online=/sys/devices/system/cpu/cpu3/online
	start_mount
	run -1 bare r 'cpus = 2-3' 'iterations = 3' 'cleanup = touch cleaned' "command = case \$PERFMNT_ITERATION in \\" \
		"1) echo 0 >$online; echo 1 >$online ;; 3) echo 0 >$online ;; esac"
	[ "$(measured r)" = 2 ]
	has r/warnings '^iteration 1: CPU 3 went offline.*also in 3'
	has r/error '^iteration 4: .*CPU 3 is offline.*chcpu -e'
	[ -e cleaned ]

	mount_run 'collect = none' 'iterations = 1' 'command = grep Cpus_allowed_list /proc/self/status'
	[ "$(field "$RUN/info" cpus) $(cut -f2 "$RUN/iterations/1/stdout")" = "2 2" ]
	echo 1 >"$online"
}

@test "so does one that a partition takes, from a command or from a load" {
	echo 3 >"$GROUP/cpuset.cpus"
	local take="echo root >$GROUP/cpuset.cpus.partition"
	mkdir "$GROUP.other"
	run -1 inside "$GROUP.other" bare r 'cpus = 2-3' 'iterations = 1' "command = $take"
	[ -z "$(measured r)" ]
	has r/warnings '^iteration 1: the CPUs of the command changed: CPU 3 was taken by a cpuset or a partition'
	has r/error '^iteration 2: .*CPU 3 was taken by a cpuset or a partition \(give it back'
	echo member >"$GROUP/cpuset.cpus.partition"

	run -1 inside "$GROUP.other" bare load 'cpus = 2' 'command = echo up; exec sleep 60' 'primary = wall_seconds' \
		'[server]' 'ready = up' '[load l]' 'cpus = 3' "command = $take"
	echo member >"$GROUP/cpuset.cpus.partition"
	[ -z "$(measured load)" ]
	has load/error '^iteration 2: \[load l\] .*CPU 3 was taken'
}

@test "a freeze of the run's cgroup, or of the command's, is no part of any sample" {
	# freeze_when_asked CGROUP
	freeze_when_asked() {
		read -r _ <ask
		echo 1 >"$1/cgroup.freeze"
		eventually grep -q 'frozen 1' "$1/cgroup.events"
		sleep "$seconds"
		echo 0 >"$1/cgroup.freeze"
		echo >thawed
	}
	mkfifo ask thawed
	local seconds=1 ask='[ $PERFMNT_ITERATION != 1 ] || { echo >ask; read -r _ <thawed; }'
	freeze_when_asked "$GROUP" 3>&- &
	inside "$GROUP/leaf" bare r 'iterations = 1' "command = $ask"
	[ "$(measured r)" = 2 ]
	has r/warnings '^iteration 1: the run was paused, as its cgroup was frozen'

	# This one is polled for, and a slow machine polls less often.
	is_seen() {
		rm -rf own
		freeze_when_asked "$GROUP" 3>&- &
		run_spec own 'collect = memory' 'iterations = 1' "command = echo \$\$ >$GROUP/leaf/cgroup.procs; $ask" || return
		seconds=$((seconds * 3))
		[ "$(measured own)" = 2 ] || out_of_tolerance
	}
	retry is_seen
	has own/warnings '^iteration 1: "sh" was paused, as its cgroup was frozen'
}
