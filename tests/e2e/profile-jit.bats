#!/usr/bin/env bats
# Names for code that is compiled at run time, from runtimes that append to their perf maps.

load common
load profile

setup() {
	need_sampling
	enter_work_dir
	# with-map SETUP ARGUMENT...: jit-code, after a shell command that knows its map as $map.
	cat >with-map <<-END
		#!/bin/sh
		map=/tmp/perf-\$\$.map
		echo \$map >>maps
		eval "\$1"
		shift
		exec "$WORKLOADS/jit-code" "\$@"
	END
	chmod +x with-map
}

teardown() {
	[ ! -e maps ] || xargs rm -f <maps
	leave_work_dir
}

@test "Node shows both functions at 3:1 with no flags, and leaves no file behind" {
	need node
	profile "node $DATA/profile/three-to-one.js 900" 'frequency = 999'
	three_to_one '^[^;]*;.*;heavy [^;]*js:[0-9:]*_\[j\]$' '^[^;]*;.*;light [^;]*js:[0-9:]*_\[j\]$'
	pid=$(awk 'NR == 2 { print $1 }' "$PROFILE/processes.tsv")
	grep -q heavy "$PROFILE/$pid.map"
	[ ! -e "/tmp/perf-$pid.map" ]
	run ! ls isolate-*
}

@test "a name with ; < and & stays one frame of plain text" {
	profile "./with-map : 100 '70000000 1000 f(La;)<b>&x'" 'frequency = 999'
	holds "$(samples ';f\(La:\)<b>&x_\[j\]$') > 30"
	"$PYTHON" - "$PROFILE/all.svg" <<-'END'
		import sys, xml.etree.ElementTree as tree
		assert "f(La:)<b>&x" in [text.text for text in tree.parse(sys.argv[1]).findall(".//{*}text")]
	END
	# It is the program's own file.
	[ -e "$(cat maps)" ]
}

@test "samples keep their name when other code later takes their address" {
	profile "./with-map : 900 '70000000 1000 first' '70000000 1000 second'" 'frequency = 999'
	holds "$(samples ';first_') > 30 && $(samples ';second_') > 30"
}

@test "a missing, stale, linked or malformed map is a warning, and names nothing" {
	echo '70000000 1000 wrong' >planted
	while IFS='|' read -r arguments warning; do
		profile "./with-map $arguments" 'frequency = 999' </dev/null
		warns "$warning"
		[ "$(samples wrong)" = 0 ]
		holds "$(samples ';\[jit\]$') > 10"
	done <<-'END'
		'rm -f $map' 60|have no names: have its runtime write /tmp/perf-PID.map
		'cp planted $map; touch -d "1 minute ago" $map' 60|map is stale
		'ln -sf $PWD/planted $map' 60|have no names: cannot read /tmp/perf
		: 30 '70000000 1000 wrong' 'not a map'|malformed at line 2 .* not used
	END
}

@test "the symbols command writes the map of a process that still runs" {
	# shellcheck disable=SC2016
	profile './with-map : 1200' 'frequency = 999' \
		'symbols = kill -0 $PERFMNT_PID && echo 70000000 1000 told >/tmp/perf-$PERFMNT_PID.map'
	holds "$(samples ';told_\[j\]$') > 0.8 * $(samples .)"
}
