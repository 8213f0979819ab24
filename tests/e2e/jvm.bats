#!/usr/bin/env bats
# Profiles of HotSpot, which must be asked for its perf map, and never harmed by that.

load common
load profile

setup_file() {
	need java javac
	export CLASSPATH=$BATS_FILE_TMPDIR
	javac -d "$CLASSPATH" "$DATA/profile/ThreeToOne.java"
}

setup() {
	need_sampling
	enter_work_dir
}

teardown() {
	stop_started
	leave_work_dir
}

cpu_ticks() {
	awk '{ print $14 + $15 }' "/proc/$STARTED/stat"
}

has_run_past() {
	(($(cpu_ticks) >= $1))
}

# attach [LINE...]: profiles $STARTED for 150 ms of its CPU time.
attach() {
	rm -rf run
	printf '%s\n' "attach = $STARTED" "$@" '[profile]' 'frequency = 999' >spec
	perfmnt run spec -o run >/dev/null 3>&- &
	local observer=$!
	ALL_STARTED+=("$observer")
	eventually grep -qs 'attached to' run/log
	eventually has_run_past $(($(cpu_ticks) + 15))
	kill -INT "$observer"
	wait "$observer"
}

start_jvm() {
	rm -f out
	start java "$@" ThreeToOne 120000 >out 2>&1
	eventually grep -qsx ready out
}

is_unharmed() {
	eventually has_run_past $(($(cpu_ticks) + 3))
	run ! grep 'Full thread dump' out
	[ ! -e "/tmp/.attach_pid$STARTED" ] && [ ! -e "/tmp/perf-$STARTED.map" ]
}

@test "Java shows both methods at 3:1 with no flags, and leaves no map behind" {
	profile 'java ThreeToOne 1200' 'frequency = 999'
	three_to_one ';JavaMain;.*;ThreeToOne.heavy_\[j\]$' ';JavaMain;.*;ThreeToOne.light_\[j\]$'
	pid=$(awk 'NR == 2 { print $1 }' "$PROFILE/processes.tsv")
	grep -q ThreeToOne.heavy "$PROFILE/$pid.map"
	[ ! -e "/tmp/perf-$pid.map" ]
	never_warns 'names|callers'
}

@test "main-jit shows C2's own functions and nothing else" {
	profile 'java -XX:-TieredCompilation -XX:CompileThreshold=100 -Xbatch ThreeToOne 1' \
		'frequency = 1999' 'threads = main-jit'
	holds "$(samples .) > 50"
	[ "$(samples '^C2 CompilerThre;')" = "$(samples .)" ]
	# C2 itself calls that stub, which lies among the compiled code.
	[ "$(samples '_\[j\]')" = "$(samples ';flush_icache_stub_\[j\]')" ]
	holds "$(samples ';C2Compiler::compile_method;') > 0.7 * $(samples .)"
	# As many as that one thread's CPU time gives.
	busiest=$(awk -F '\t' '$5 == "jit" && $6 > most { most = $6 } END { print most / 5e5 }' \
		run/tables/threads.tsv)
	holds "$(samples .) > 0.6 * $busiest && $(samples .) < 1.45 * $busiest"
}

@test "a running JVM is asked for its map, also under -Xrs" {
	for option in -Dplain -Xrs; do
		start_jvm -XX:+PreserveFramePointer $option
		attach
		holds "$(samples ';JavaMain;.*;ThreeToOne.heavy_\[j\]$') > 10"
		is_unharmed
		stop_started
		rm -f "/tmp/.java_pid$STARTED"
	done
}

@test "a JVM under -Xrs that has lost its socket is not signalled" {
	start_jvm -Xrs
	rm "/tmp/.java_pid$STARTED"
	attach
	warns 'have no names: .* runs with -Xrs'
	warns 'lack their callers: start the JVM with -XX:\+PreserveFramePointer'
	is_unharmed
}

@test "a JVM with attach disabled is not signalled, however it was told" {
	echo -XX:+DisableAttachMechanism >options
	for options in @options '-XX:-UsePerfData -XX:+DisableAttachMechanism' '-XX:-UsePerfData @options'; do
		# shellcheck disable=SC2086
		start_jvm $options
		attach
		warns 'have no names: .* attach disabled'
		is_unharmed
		stop_started
	done
}

@test "a JVM that is still starting is not signalled" {
	start java -XX:+UnlockDiagnosticVMOptions -XX:+PauseAtStartup -XX:PauseAtStartupFile=paused \
		ThreeToOne 1 >out 2>&1
	eventually test -e paused
	run_spec run "attach = $STARTED" 'duration = 50ms' 'snapshot = yes' '[profile]'
	grep 'takes no requests: it is starting' run/warnings
	rm paused
	wait "$STARTED"
	[ "$(cat out)" = ready ]
}

@test "a program with JIT code that is not a JVM is not signalled" {
	start env --default-signal=QUIT "$WORKLOADS/jit-code" 60000 >out
	attach 'snapshot = yes'
	warns 'have no names'
	is_unharmed
}
