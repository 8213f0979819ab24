# shellcheck shell=bash
# Holds a JVM's counters against its own log. JAVA names the JVM.

compile_garbage() {
	need javac
	export CLASSPATH=$BATS_FILE_TMPDIR
	javac -J-XX:TieredStopAtLevel=1 -d "$CLASSPATH" "$DATA/Garbage.java"
}

mean() {
	field "r/results/default/$1" mean
}

# agrees_with_log COLLECTOR
agrees_with_log() {
	local pauses pause_seconds safepoint_seconds slack=0
	rm -rf r gc.log
	run_spec r 'iterations = 1' 'cpus = all' "command = ${JAVA:-java} -XX:+Use$1GC -Xmx128m \
		-Xlog:gc,gc+phases,safepoint:file=gc.log Garbage 0.5"
	read -r pauses pause_seconds safepoint_seconds < <(awk '
		/ Pause .*ms$/ { pauses++; ms += $NF }
		/ Safepoint "/ { for (i = 1; i < NF; i++) if ($i == "Total:") ns += $(i + 1) }
		END { print pauses, ms / 1e3, ns / 1e9 }' gc.log)
	echo "# $1: $(mean gc_count) pauses of $pauses, $(mean gc_pause_seconds) s of $pause_seconds," \
		"at safepoints $(mean safepoint_seconds) s of $safepoint_seconds"
	holds "$pauses > 0"
	near "$(mean gc_count)" "$pauses" 0.05
	holds "$(mean heap_used_bytes) > 32 * 2 ^ 20 && $(mean heap_used_bytes) <= 128 * 2 ^ 20"
	# ZGC's pauses take microseconds, and the log's clock runs for a few more than the counter's.
	[ "$1" != Z ] || slack=$(awk "BEGIN { print $pauses * 10e-6 }")
	near "$(mean gc_pause_seconds)" "$pause_seconds" 0.1 "$slack"
	near "$(mean safepoint_seconds)" "$safepoint_seconds" 0.1 0.002
}
