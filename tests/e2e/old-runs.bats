#!/usr/bin/env bats
# Runs that release 0.1.0 wrote, in a store of today.
load common
load mount

setup() { enter_work_dir; }
teardown() {
	stop_mount
	leave_work_dir
}

@test "a mount and the commands show the release's runs whole, and leave them as they are" {
	need jq
	start_mount
	stop_mount
	cp -r "$DATA"/run-format-1* "$STORE"
	start_mount
	for stored in "$DATA"/run-format-1*; do
		name=${stored##*/}
		diff -r "$stored" "$MNT/runs/$name"
		perfmnt show "$name" --store "$STORE" >shown
		[ -s shown ]
		perfmnt export "$name" --store "$STORE" --format json >exported
		[ "$(jq -c '[.results[].times]' exported)" = "$(jq -c '[.results[].times]' "$stored/results.json")" ]
	done
	run -1 perfmnt compare run-format-1-profile --store "$STORE" --gate 'cpu_seconds=<1ms'
}
