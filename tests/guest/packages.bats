#!/usr/bin/env bats
# Counters of whole packages, and of CPUs that go offline and come back.
# guest: --arch x86-64 --kernel 6.1,6.12 --cpus 4
load ../e2e/common
load ../e2e/mount

CPUS=/sys/devices/system/cpu
PMUS=/sys/bus/event_source/devices

setup() {
	enter_work_dir
	share_programs touch-memory
}

teardown() {
	echo 1 >"$CPUS/cpu3/online"
	! mountpoint -q "$PMUS" || umount "$PMUS"
	stop_mount
	leave_work_dir
}

# A RAPL whose type is the software PMU's: energy-pkg is then cpu-clock, and uses one joule a second.
invent_power_pmu() {
	mount -t tmpfs none "$PMUS"
	mkdir -p "$PMUS"/power/{events,format}
	echo 1 >"$PMUS/power/type"
	echo 0,2 >"$PMUS/power/cpumask"
	echo config:0-7 >"$PMUS/power/format/event"
	echo event=0 >"$PMUS/power/events/energy-pkg"
	echo 1e-9 >"$PMUS/power/events/energy-pkg.scale"
	echo Joules >"$PMUS/power/events/energy-pkg.unit"
}

@test "a package's counter is counted once for each package, in its unit" {
	[ "$(cat "$CPUS/cpu3/topology/package_cpus_list")" = 2-3 ]
	invent_power_pmu
	run_spec both 'scope = system' 'events = power/energy-pkg/' 'command = sleep 1' \
		'iterations = 1' 'cpus = 1-3' 'collect = counters'
	[ "$(cut -d: -f1 both/counters | xargs)" = "CPU0 CPU2" ]
	joules=$(field 'both/results/default/power%2Fenergy-pkg%2F' mean)
	holds "$joules > 2 && $joules < 3 * $(field both/results/default/wall_seconds mean)"
	grep -F 'power/energy-pkg/ (Joules)' both/summary

	run_spec one 'scope = system' 'events = power/energy-pkg/' 'duration = 100ms' 'cpus = 3'
	[ "$(cut -d: -f1 one/counters)" = CPU2 ]
	run_spec process 'events = power/energy-pkg/' 'command = true' 'iterations = 1' \
		'tenancy-source = proc'
	grep 'counts a whole package.*scope = system' process/warnings

	LIBPFM_FORCE_PMU=amd64_rapl run_spec named 'scope = system' \
		'events = amd64_rapl::RAPL_ENERGY_PKG' 'duration = 100ms'
	[ "$(cut -d: -f1 named/counters | xargs)" = "CPU0 CPU2" ]
}

@test "counts go on after a CPU has been offline" {
	pages=$((8 * 1048576 / $(getconf PAGESIZE)))
	start_mount
	mount_run 'cpus = 3' 'iterations = 3' 'command = touch-memory 8' \
		"prepare = echo 0 >$CPUS/cpu3/online; echo 1 >$CPUS/cpu3/online"
	[ "$(field "$RUN/info" tenancy_source)" = bpf ]
	holds "$(field "$RUN/results/default/page-faults" min) >= $pages"
	holds "$(field "$RUN/results/default/page-faults" max) < $pages + 300"

	before=$(cat "$MNT/cpu/3/page-faults")
	taskset -c 3 touch-memory 8
	has_grown() { holds "$(cat "$MNT/cpu/3/page-faults") >= $before + $pages"; }
	eventually has_grown
}
