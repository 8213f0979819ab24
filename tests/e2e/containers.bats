#!/usr/bin/env bats
# The table of docs/containers.md, in namespaces and with few capabilities.
load common
load mount

setup() {
	need_root
	need unshare setpriv
	enter_work_dir
	ENTER=(unshare --mount --pid --fork --kill-child --mount-proc)
	"${ENTER[@]}" true 2>/dev/null || skip "cannot make namespaces"
	[ "$(cat /proc/sys/kernel/perf_event_paranoid)" = 2 ] || skip "needs perf_event_paranoid at 2"
	# Where this is a container already, it cannot give more rights than it has.
	run_spec probe 'scope = system' 'duration = 1ms' || skip "cannot use perf events"
	printf '%s\n' "command = dd if=/dev/zero of=/dev/null bs=1M count=500" 'iterations = 1' \
		'[profile]' 'frequency = 2000' >job.ini
	printf '%s\n' 'scope = system' 'duration = 10ms' >system.ini
}

teardown() {
	leave_work_dir
}

# inside ,+CAPABILITY... COMMAND...
inside() {
	timeout -k 5 90 "${ENTER[@]}" setpriv --bounding-set "-all,+dac_override,+setuid,+setgid$1" "${@:2}"
}

@test "without perf events there are times, RSS and polled tenancy, and warnings for the rest" {
	inside '' "$WORKLOADS/no-perf" perfmnt run job.ini -o r
	holds "$(field r/results/default/rss_peak_bytes mean) > 2 ^ 20"
	[ "$(field r/info tenancy_source)" = proc ]
	[ ! -e r/results/default/task-clock ]
	grep 'no profile.*seccomp' r/warnings
}

@test "without capabilities there are exact tenancy, counters and profiles, but not the kernel's" {
	inside '' perfmnt run job.ini -o r
	[ "$(field r/info tenancy_source)" = switch-records ]
	holds "$(field r/results/default/task-clock mean) > 0"
	grep 'page-faults.*user mode only' r/info
	grep 'time in the kernel is left out' r/warnings
	run -1 inside '' perfmnt run system.ini -o system
}

@test "CAP_PERFMON adds the kernel and whole CPUs, CAP_BPF the program, and CAP_SYSLOG names" {
	inside ,+perfmon perfmnt run system.ini -o system
	inside ,+perfmon perfmnt run job.ini -o r
	[ "$(field r/info tenancy_source)" = switch-records ]
	run -1 grep -E 'user mode only|kernel is left out' r/warnings r/info

	# As far as this host gives them to root.
	perfmnt run job.ini -o host
	inside ,+perfmon,+bpf,+syslog perfmnt run job.ini -o most
	[ "$(field most/info tenancy_source)" = "$(field host/info tenancy_source)" ]
	[ "$(grep -c kallsyms most/warnings)" = "$(grep -c kallsyms host/warnings)" ]
}

@test "a mount takes CAP_SYS_ADMIN, which may be that of a user namespace" {
	need_fuse
	job='perfmnt mount mnt --store store --config /dev/null &&
		printf "command = true\niterations = 1\n" >mnt/ctl &&
		grep -qx done mnt/last/wait && perfmnt unmount mnt'
	run -1 inside '' sh -c "$job"
	[[ $output == *'"perfmnt run SPEC"'* ]]
	inside ,+sys_admin sh -c "$job"

	ENTER+=(--user --map-root-user)
	"${ENTER[@]}" perfmnt --version || skip "cannot run in a user namespace"
	inside ,+sys_admin sh -c "$job"
	run -1 inside ,+sys_admin,+perfmon perfmnt run system.ini -o system
}
