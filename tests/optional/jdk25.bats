#!/usr/bin/env bats
# The counters of a recent JDK, which PERFMNT_JDK25 names: see docs/testing.md.

load ../e2e/common
load ../e2e/jvm-counters

setup() {
	[ -x "${PERFMNT_JDK25:-}/bin/java" ] || skip "PERFMNT_JDK25 does not name a JDK"
	compile_garbage
	enter_work_dir
}

teardown() {
	leave_work_dir
}

@test "on JDK 25, pauses and safepoints agree with the log of Serial, G1 and ZGC" {
	export JAVA=$PERFMNT_JDK25/bin/java
	"$JAVA" -version 2>&1 | grep -F '"25'
	for collector in Serial G1 Z; do retry agrees_with_log $collector; done
}
