#!/usr/bin/env bats
# Pauses, collections, safepoints and heap, from HotSpot's performance data file.

load common
load jvm-counters

setup_file() {
	need java
	compile_garbage
}

setup() {
	enter_work_dir
}

teardown() {
	if [ -n "${JVM:-}" ]; then
		kill "$JVM" 2>/dev/null || true
		wait "$JVM" 2>/dev/null || true
	fi
	leave_work_dir
}

logged_pauses() {
	cat "$@" | grep -c ' Pause .*ms$'
}

@test "pauses and safepoints agree with the log of Serial, G1 and ZGC" {
	for collector in Serial G1 Z; do retry agrees_with_log $collector; done
}

@test "the JVMs of a script add up, one that is killed included" {
	java='java -Xmx128m -XX:+UseSerialGC'
	cat >two.sh <<-END
		$java -Xlog:gc:file=a.log Garbage 0.3
		$java -Xlog:gc:file=b.log Garbage 60 &
		until grep -qs 'GC(3)' b.log; do sleep 0.1; done
		sleep 0.3
		kill -KILL \$!
		wait
		rm -f /tmp/hsperfdata_*/\$!
	END
	run_spec r 'iterations = 1' 'command = sh two.sh'
	# A pause is counted when it starts, and logged when it ends.
	holds "$(mean gc_count) >= $(logged_pauses a.log b.log)"
	holds "$(mean gc_count) <= $(logged_pauses a.log b.log) + 2"
	holds "$(mean heap_used_bytes) <= 128 * 2 ^ 20"
}

@test "each pulse of a server has its own pauses" {
	run_spec r 'iterations = 1' 'primary = gc_pause_seconds' \
		'command = java -Xmx128m -XX:+UseSerialGC -Xlog:gc:file=gc.log Garbage 60' \
		'[server]' 'ready = ready' '[load]' 'repeat = 2' \
		"command = grep -c Pause gc.log; sleep 0.6; grep -c Pause gc.log"
	for number in 1 2; do
		mapfile -t logged <"r/iterations/1/pulses/$number/stdout"
		counted=$(awk -v n=$number '$2 == n && $5 == "gc_count" { print $6 }' r/tables/pulses.tsv)
		holds "$counted >= ${logged[1]} - ${logged[0]} - 2"
		grep -qP "^1\t$number\t.*\theap_used_bytes\t\d{7}" r/tables/pulses.tsv
	done
	# The second has none of those that the first saw in the log.
	holds "$counted <= $(logged_pauses gc.log) - $(tail -n 1 r/iterations/1/pulses/1/stdout) + 2"
	holds "$(awk '$5 == "gc_count" { n += $6 } END { print n }' r/tables/pulses.tsv) <= $(mean gc_count)"
}

@test "an attached JVM counts from then on" {
	java -Xmx128m -XX:+UseSerialGC -Xlog:gc:file=gc.log Garbage 60 >out 3>&- &
	JVM=$!
	eventually grep -qs 'GC(10)' gc.log
	before=$(logged_pauses gc.log)
	run_spec r "attach = $JVM" 'duration = 700ms'
	holds "$(mean gc_count) > 0 && $(mean gc_count) <= $(logged_pauses gc.log) - $before + 2"
	holds "$(mean gc_pause_seconds) > 0"
}

@test "a JVM with a pid and a /tmp of its own is read too" {
	need_root
	unshare --pid --mount --fork true || skip "namespaces are not permitted"
	cat >inside.sh <<-END
		exec <$CLASSPATH/Garbage.class
		mount -t tmpfs none /tmp && cd /tmp && cat >Garbage.class
		exec java -cp . -Xmx128m -XX:+UseSerialGC -Xlog:gc Garbage 0.3
	END
	run_spec r 'iterations = 1' 'command = unshare --pid --mount --fork --mount-proc sh inside.sh'
	[ "$(mean gc_count)" = "$(logged_pauses r/iterations/1/stdout)" ]
}

@test "a JVM without the file, or with a damaged one, has no figures and a warning" {
	for flag in -XX:-UsePerfData -XX:+PerfDisableSharedMem; do
		rm -rf r
		run_spec r 'iterations = 1' "command = java $flag Garbage 0.5"
		grep -F 'drop -XX:-UsePerfData and -XX:+PerfDisableSharedMem' r/warnings
		[ ! -e r/results/default/gc_count ]
	done
	cat >damage.sh <<-'END'
		java Garbage 60 >out &
		until grep -qs ready out; do sleep 0.05; done
		printf 'junk' | dd of="$(echo /tmp/hsperfdata_*/$!)" conv=notrunc status=none
		sleep 0.5
		kill $!
		wait
	END
	run_spec damaged 'iterations = 1' 'command = sh damage.sh'
	grep -F 'is damaged' damaged/warnings
	[ ! -e damaged/results/default/gc_count ]
}

@test "a JVM that ends before the first look is noted" {
	run_spec r 'iterations = 1' 'interval = 60s' 'command = java Garbage 0'
	[ "$(field r/info tenancy_source)" != proc ] || skip "threads are only sampled here"
	field r/info note.jvm-missed | grep -F 'shorter "interval"'
	[ ! -e r/results/default/gc_count ]
}

@test "a pattern of the same name wins, and other programs have no such metrics" {
	run_spec r 'iterations = 1' 'command = java Garbage 0.3; echo 4711' '[metrics]' 'gc_count = ^(\d+)$'
	[ "$(mean gc_count)" = 4711 ]
	run_spec other 'iterations = 1' 'command = sleep 0.25'
	run ! grep -E 'gc_|heap|JVM' other/tables/samples.tsv other/warnings
}
