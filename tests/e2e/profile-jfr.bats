#!/usr/bin/env bats
# [profile] source = jfr.

load common
load profile
load profile-jfr

setup_file() {
	compile_hotspots
}

setup() {
	enter_with_hotspots
}

teardown() {
	stop_started
	leave_work_dir
}

@test "an inlined method heads its profile, with its whole stack" {
	finds_inlined_method
}

@test "an allocation site heads its profile, with the bytes that the JVM counts" {
	retry finds_allocation_site
}

@test "a brief burst of allocation is said to be undercounted" {
	is_warned_of() {
		profile 'java -Xmx64m Hotspots burst' 'source = jfr' 'event = alloc' 'frequency = 1000' &&
			roughly "$(grep -c 'allocated for less than a second.*profile more work' run/warnings) == 1"
	}
	retry is_warned_of
}

@test "contended locks get the time that their threads waited, and an idle thread none" {
	retry finds_contended_lock
}

@test "a server is profiled only in its last pulse" {
	profiles_last_pulse
}

@test "a running JVM is profiled for the duration, without root" {
	profiles_attached_jvm
}

@test "with no JVM, or one that wrote no recording, the error gives the way out" {
	run ! profile true 'source = jfr'
	grep 'started no HotSpot JVM.*source = perf' run/error
	run ! profile 'java Hotspots halt' 'source = jfr'
	grep 'before it wrote its recording; let it exit' run/error
}

@test "keys that do not apply are refused" {
	while IFS='|' read -r first second third reason; do
		run ! profile true "$first" "$second" "$third" </dev/null
		[[ $output == *"$reason"* ]]
	done <<-'END'
		event = alloc|||add "source = jfr"
		source = jfr|event = cpu-clock||must be alloc or lock
		source = jfr|event = off-cpu||must be alloc or lock
		source = jfr|event = allocs||did you mean "alloc"
		event = offcpu|||did you mean "off-cpu"
		event = off_cpu|period = 5||does not apply to off-cpu
		source = jfr|unwind = fp||walks and names its own stacks
		source = jfr|symbols = true||walks and names its own stacks
		source = jfr|threads = main-jit||run no Java code
		source = jfr|frequency = 1001||at most 1000
		source = jfr|period = 5||only for event = lock
		source = jfr|event = lock|frequency = 5|does not apply to lock
	END
}
