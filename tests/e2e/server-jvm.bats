#!/usr/bin/env bats
# Real JVMs as servers, and the examples.

load common
load server

@test "the Tomcat example gives wrk's throughput and SciPy's statistics for two option sets" {
	need java javac wrk
	need_python scipy
	[ -e /usr/share/java/tomcat10-embed-core.jar ] || skip "embedded Tomcat is not installed"
	[ -e /usr/share/java/jakarta-annotation-api.jar ] || skip "Jakarta annotations are not installed"
	# The example, cut down to two rounds of one short pulse.
	sed -e 's/^iterations = .*/iterations = 2/' -e '/^snapshot/d; /^repeat/d; /^\[load warm/,/^$/d' \
		-e 's/-d[0-9]*s/-d1s/' "$ROOT/etc/examples/tomcat.ini" >spec.ini
	JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 timeout 200 perfmnt run spec.ini -o r

	mapfile -t rates < <(sample throughput_rps)
	[ ${#rates[@]} = 4 ]
	for number in 1 2 3 4; do
		holds "${rates[number - 1]} == $(printed_rate r/iterations/$number/pulses/1/stdout)"
	done
	grep -qP '^options=g1\toptions=serial\tthroughput_rps\t\d' r/tables/compare.tsv
	"$PYTHON" "$ROOT/tests/e2e/check-statistics.py" r
	holds "$(field r/results/options=g1/jit_cpu_seconds min) > 0"
	holds "$(field r/results/options=g1/rss_bytes min) > 30 * 2 ^ 20"
}

@test "a snapshot has the thread dump of a JVM below a wrapper" {
	need java javac
	echo 'class Idle { public static void main(String[] a) throws Exception {
		System.out.println("up"); Thread.sleep(60000); } }' >Idle.java
	javac -J-XX:TieredStopAtLevel=1 Idle.java
	run_spec r 'iterations = 1' 'snapshot = yes' 'command = java Idle; true' '[server]' 'ready = up'
	cd r/iterations/2/snapshot
	grep -q 'at Idle.main' thread-dump
	grep -q libjvm.so smaps
	shell=$(awk 'NR == 3 { print $1 }' processes.tsv)
	[ "$(echo *)" = "processes.tsv smaps smaps.$shell thread-dump" ]
}

@test "the PingPerf example plans four variants, two of them with a JITServer" {
	run -0 perfmnt check "$ROOT/etc/examples/pingperf.ini"
	[ "$(grep -c '^jdk=.*,options=' <<<"$output")" = 4 ]
	[ "$(grep -c 'service .*/bin/jitserver' <<<"$output")" = 2 ]
}

@test "the PingPerf example runs from end to end with a stand-in for OpenJ9" {
	need ab
	mkdir -p jdk/bin
	cat >jdk/bin/java <<-'END'
		#!/bin/sh
		case $* in *destroyAll*) echo cleared >>events && exit 1 ;; esac
		trap 'printf "Time spent in compilation thread =%s ms\n" 30 12 >&2; exit' TERM
		"$WORKLOADS/http-server" "$(echo "$*" | sed -E 's/.*http.port=([0-9]+).*/\1/')" |
			sed -u 's/listening.*/started in 0.1s/' &
		wait
	END
	printf '%s\n' '#!/bin/sh' 'echo jitserver >>events' 'echo ready to accept' 'exec sleep 60' >jdk/bin/jitserver
	chmod +x jdk/bin/*
	sed -E -e "s|/opt/openj9-.*|$WORK/jdk|; /^jdk.candidate/d; /^delay/d" \
		-e 's/^iterations = .*/iterations = 1/; s/wrk .* http/ab -n 5 http/' \
		"$ROOT/etc/examples/pingperf.ini" | timeout 100 perfmnt run - -o r
	[ "$(sort events | xargs)" = 'cleared cleared jitserver' ]
	[ "$(awk -F'\t' '$5 == "compile_ms" { print $4 ":" $6 }' r/tables/samples.tsv | sort | xargs)" = \
		'cold:42 cold:42 measured:42 measured:42 snapshot:42 snapshot:42' ]
}
