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

# attach_to PID LINE...
attach_to() {
	run_spec run "attach = $1" "${@:2}" '[profile]' 'frequency = 999' >/dev/null
	PROFILE=run/iterations/1/profile
}

start_jvm() {
	start java "$@" ThreeToOne 120000 >out 2>&1
	eventually grep -qx ready out
}

is_unharmed() {
	[ "$(awk '{ print $3 }' "/proc/$STARTED/stat")" != Z ]
	run ! grep 'Full thread dump' out
	[ ! -e "/tmp/.attach_pid$STARTED" ] && [ ! -e "/tmp/perf-$STARTED.map" ]
}

@test "Java shows both methods at 3:1 with no flags, and leaves no map behind" {
	profile 'java ThreeToOne 1500' 'frequency = 999'
	three_to_one ';JavaMain;.*;ThreeToOne.heavy_\[j\]$' ';JavaMain;.*;ThreeToOne.light_\[j\]$'
	pid=$(awk 'NR == 2 { print $1 }' "$PROFILE/processes.tsv")
	grep -q ThreeToOne.heavy "$PROFILE/$pid.map"
	[ ! -e "/tmp/perf-$pid.map" ]
	never_warns 'names|callers'
}

@test "main-jit shows C2's own functions and nothing else" {
	profile "javac -J-XX:-TieredCompilation -J-XX:CompileThreshold=500 -d . $DATA/profile/ThreeToOne.java" \
		'frequency = 999' 'threads = main-jit'
	[ "$(samples '^C2 CompilerThre;')" = "$(samples .)" ]
	[ "$(samples '_\[j\]')" = 0 ]
	holds "$(samples ';C2Compiler::compile_method;') > 0.7 * $(samples .)"
	# As many as that one thread's CPU time gives.
	busiest=$(awk -F '\t' '$5 == "jit" && $6 > most { most = $6 } END { print most / 1e6 }' \
		run/tables/threads.tsv)
	holds "$(samples .) > 0.6 * $busiest && $(samples .) < 1.45 * $busiest"
}

@test "a running JVM is asked for its map, also under -Xrs" {
	for option in -Dplain -Xrs; do
		start_jvm -XX:+PreserveFramePointer $option
		attach_to "$STARTED" 'duration = 400ms'
		holds "$(samples ';JavaMain;.*;ThreeToOne.heavy_\[j\]$') > 10"
		is_unharmed
		stop_started
		rm -rf run "/tmp/.java_pid$STARTED"
	done
}

@test "a JVM under -Xrs that has lost its socket is not signalled" {
	start_jvm -Xrs
	rm "/tmp/.java_pid$STARTED"
	attach_to "$STARTED" 'duration = 200ms'
	warns 'have no names: .* runs with -Xrs'
	warns 'lack their callers: start the JVM with -XX:\+PreserveFramePointer'
	is_unharmed
}

@test "a JVM with attach disabled is not signalled, however it was told" {
	echo -XX:+DisableAttachMechanism >options
	for options in @options '-XX:-UsePerfData -XX:+DisableAttachMechanism' '-XX:-UsePerfData @options'; do
		# shellcheck disable=SC2086
		start_jvm $options
		attach_to "$STARTED" 'duration = 200ms'
		warns 'have no names: .* attach disabled'
		is_unharmed
		stop_started
		rm -r run
	done
}

@test "a JVM that is still starting is not signalled" {
	start java -XX:+UnlockDiagnosticVMOptions -XX:+PauseAtStartup -XX:PauseAtStartupFile=paused \
		ThreeToOne 1 >out 2>&1
	eventually test -e paused
	attach_to "$STARTED" 'duration = 50ms' 'snapshot = yes'
	grep 'takes no requests: it is starting' run/warnings
	rm paused
	wait "$STARTED"
	[ "$(cat out)" = ready ]
}

@test "a program with JIT code that is not a JVM is not signalled" {
	start env --default-signal=QUIT "$WORKLOADS/jit-code" 60000 >out
	attach_to "$STARTED" 'duration = 200ms' 'snapshot = yes'
	warns 'have no names'
	is_unharmed
}
