# shellcheck shell=bash
# Profiles of planted hot spots, with source = jfr. JAVA names the JVM.

compile_hotspots() {
	command -v javac >/dev/null || return 0
	javac -J-XX:TieredStopAtLevel=1 -d "$BATS_FILE_TMPDIR" "$DATA/profile/Hotspots.java"
}

enter_with_hotspots() {
	need javac
	enter_work_dir
	cp "$BATS_FILE_TMPDIR"/*.class .
	JAVA=${JAVA:-java}
}

# heads FUNCTION PERCENT: it is the first of `top`, with at least that share.
heads() {
	head -n 5 "$PROFILE/top"
	[ "$(awk -F '\t' 'NR == 2 { print $6 }' "$PROFILE/top")" = "$1" ] &&
		holds "$(awk 'NR == 2 { print $1 }' "$PROFILE/top") >= $2"
}

finds_inlined_method() {
	local spool
	profile "$JAVA -XX:CompileCommand=PrintInlining,Hotspots::caller Hotspots compute" \
		'source = jfr' 'frequency = 125' 'label = (Hot[a-z]+) compute$'
	grep -E 'Hotspots::inlined .*\) +inline' run/iterations/1/stdout
	heads Hotspots.inlined 50
	holds "$(samples '^main;Hotspots.main_.*descend.*;Hotspots.caller_\[j\];Hotspots.inlined_') > 10"
	[ "$(samples truncated)" = 0 ]
	[ "$(awk 'NR == 2 { print $2 }' "$PROFILE/processes.tsv")" = Hotspots ]
	# The recorder delays some of the JVM's counters, which is no damage.
	run ! grep damaged run/warnings
	run ! grep StartFlightRecording "$PROFILE/processes.tsv"
	grep -q Hotspots.inlined run/profiles/default/all.svg
	spool=$(grep -o '/tmp/perfmnt-[0-9a-f-]*' run/iterations/1/stderr | head -n 1)
	[[ -n $spool && ! -e $spool ]]
}

finds_allocation_site() {
	profile "$JAVA -Xmx64m Hotspots allocate" 'source = jfr' 'event = alloc' 'frequency = 1000' || return
	heads Hotspots.allocateMuch 90 || return
	grep -q 'unit: "bytes"' "$PROFILE/all.svg" || return
	# What is allocated after the last sample is missing.
	near "$(samples allocateMuch)" "$(field run/iterations/1/stdout bytes)" 0.3 &&
		roughly "$(grep -c 'allocated for less' run/warnings) == 0"
}

finds_contended_lock() {
	local out=run/iterations/1/stdout
	profile "$JAVA Hotspots contend" 'source = jfr' 'event = lock' 'threads = ^(monitor|lock|idle)$' &&
		[ "$(samples '^idle.*acquire|^main')" = 0 ] &&
		heads Hotspots.enterMonitor 50 &&
		near "$(samples 'enterMonitor_\[j\]$')" "$(field $out monitor)" 0.1 &&
		near "$(samples 'takeLock_\[j\]$')" "$(field $out lock)" 0.1
}

profiles_last_pulse() {
	mkfifo request reply
	run_spec run "command = $JAVA Hotspots serve" 'cpus = all' 'iterations = 0' \
		'primary = wall_seconds' '[server]' 'ready = ready' \
		'[load warm]' 'command = echo warm >request; cat reply' \
		'[load full]' 'command = echo compute >request; cat reply' \
		'[profile]' 'source = jfr' 'pulse = last'
	holds "$(samples warming) == 0 && $(samples descend) > 5"
}

profiles_attached_jvm() {
	local as=()
	[ "$(id -u)" != 0 ] || as=(setpriv --reuid "$OTHER_UID" --regid "$OTHER_UID" --clear-groups)
	start "${as[@]}" "$JAVA" Hotspots spin >out
	eventually grep -q ready out
	share_programs
	printf '%s\n' "attach = $STARTED" '[profile]' 'source = jfr' 'frequency = 100' 'delay = 200ms' \
		'duration = 500ms' >spec
	start "${as[@]}" env HOME="$WORK" perfmnt run spec -o run >/dev/null
	eventually grep -qs 'attached to' run/log
	sleep 1.2
	kill -INT "$STARTED"
	wait "$STARTED"
	# One thread, for half a second of the 1.2.
	holds "$(samples Hotspots.caller) >= 3 && $(samples ^main) <= 55"
	warns 'may count an inlined method as its caller'
}
