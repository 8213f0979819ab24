#!/usr/bin/env bats
# shellcheck disable=SC2016 # the dollar signs in specs are for the benchmark's shell
# memory-limit, cpu-limit and isolate.
# guest: --kernel 6.1,6.12 --cpus 4
load ../e2e/common
load ../e2e/mount
load cgroups
load resources

setup() {
	enter_work_dir
	# The hook copies what the kernel has counted, while the command's cgroup is still there.
	LIMITED=('collect = none' 'iterations = 1' 'cpus = 3' 'memory-limit = 32MiB' 'cpu-limit = 0.25'
		"command = cut -c4- /proc/self/cgroup >\$PERFMNT_FILES/cgroup; touch-memory 16; $SPIN"
		'conclude = cd $PERFMNT_FILES; from=/sys/fs/cgroup$(cat cgroup); cp $from/cpu.max $from/cpu.stat $from/memory.max $from/memory.peak .')
}

teardown() {
	[ -z "${BYSTANDERS:-}" ] || kill "${BYSTANDERS[@]}"
	stop_mount
	eventually find "$CGROUPS" -mindepth 1 -depth -type d -delete
	leave_work_dir
}

# was_limited RUN
was_limited() {
	local kernel=$1/iterations/1/files info=$1/iterations/1/info
	[ "$(cat "$kernel/memory.max" "$kernel/cpu.max")" = $'33554432\n25000 100000' ]
	[ "$(field "$info" memory_peak_bytes)" = "$(<"$kernel/memory.peak")" ]
	holds "$(<"$kernel/memory.peak") > 16 * 2^20"
	# A throttling that began with the command's last instruction is counted when it ends.
	holds "$(field "$info" throttled_seconds) > 0.2 &&
		($(field "$info" throttled_seconds) - $(field "$kernel/cpu.stat" throttled_usec) / 1e6) ^ 2 < 0.1 ^ 2"
	holds "$(field "$info" cpu_seconds) < 0.25 * $(field "$info" wall_seconds) + 0.05"
	run -1 grep quota "$1/warnings"
	no_cgroup_is_left
}

@test "root's limits and counts are those of the cgroup's own files" {
	mkdir -p "$CGROUPS/slice/session"
	inside "$CGROUPS/slice/session" run_spec r "${LIMITED[@]}"
	was_limited r
	grep '^/slice/session/' r/iterations/1/files/cgroup
}

@test "a user of root's mount has limits; without a mount or a cgroup, the refusal names both" {
	printf '%s\n' 'name = r' "${LIMITED[@]}" >spec.ini
	run -2 unprivileged perfmnt run spec.ini -o r
	[[ $output == *'"cpu-limit" cannot be set'*'mount made by root'*'Delegate=yes'* && ! -e r ]]

	SUDO_CALLER=$OTHER_UID start_mount
	as_user "$OTHER_UID" cp spec.ini "$MNT/ctl"
	[ "$(await r)" = "done" ]
	was_limited "$MNT/runs/r"
}

@test "a delegated cgroup that holds other processes is left as it was" {
	delegate own
	printf '%s\n' "${LIMITED[@]}" >spec.ini
	inside "$GROUP" unprivileged sh -c 'perfmnt run spec.ini -o r && cat /proc/self/cgroup >after'
	was_limited r
	[[ $(<after) == 0::/own && -z $(<"$GROUP/cgroup.subtree_control") ]]
}

@test "an OOM kill fails the variant that is past its limit, and names the key" {
	bare r 'iterations = 1' 'on-failure = continue' 'memory-limit = {most}' 'primary = memory_peak_bytes' \
		'command = touch-memory 24 | true' '[params]' 'most = 16MiB' 'most = none'
	has r/warnings 'most=16MiB failed.*OOM killer ended 1 of.*raise "memory-limit", which is 16.0 MiB'
	holds "$(field r/results/most=none/memory_peak_bytes mean) > 24 * 2^20"
}

@test "isolate moves other programs off, and gives each the affinity that it had" {
	start_bystanders
	# One that is started meanwhile has inherited the narrow mask. One that pins itself keeps its own.
	mkfifo ask told
	(read -r _ <ask && affinities >during && { sleep 9000 & echo $! >born; } &&
		taskset -p -c 1 "$BASHPID" && echo >told && exec sleep 9000) 3>&- &
	pinned=$!
	bare r 'iterations = 1' 'cpus = 2' 'isolate = yes' 'command = echo >ask; read -r _ <told'

	[ "$(<during)" = '0-1 0-1 0 1 0-1' ]
	[ "$(field r/info isolated_cpus)" = 2-3 ]
	affinities_are_restored
	BYSTANDERS+=("$pinned" "$(<born)")
	[ "$(cpus_of "$(<born)") $(cpus_of "$pinned")" = '0-3 1' ]
}

@test "isolate needs root, and on a shared mount the administrator's consent" {
	printf '%s\n' 'name = r' 'collect = none' 'iterations = 1' 'cpus = 3' 'isolate = yes' \
		'command = grep Cpus_allowed_list /proc/1/status' >spec.ini
	run -2 unprivileged perfmnt check spec.ini
	[[ $output == *'only root can move'* ]]

	printf '%s\n' '[access]' "writers = $OTHER_UID" >conf
	start_mount --shared --config "$WORK/conf"
	run -1 as_user "$OTHER_UID" cp spec.ini "$MNT/ctl"
	as_user "$OTHER_UID" grep 'administrator can set `isolate = yes`' "$MNT/error"
	perfmnt unmount "$MNT"

	echo 'isolate = yes' >>conf
	start_mount --shared --config "$WORK/conf"
	as_user "$OTHER_UID" cp spec.ini "$MNT/ctl"
	[ "$(await r)" = "done" ]
	[ "$(cut -f2 "$MNT/runs/r/iterations/1/stdout") $(cpus_of 1)" = '0-1 0-3' ]
}

@test "a keeper that was stopped holds up nothing" {
	bare r 'iterations = 1' 'cpu-limit = 1' 'command = kill -STOP $(pgrep -x perfmnt-keeper)'
	no_cgroup_is_left
}

@test "no cgroup, process or changed affinity outlives a kill" {
	start_bystanders
	kill_at_random 5
}
