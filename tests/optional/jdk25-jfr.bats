#!/usr/bin/env bats
# source = jfr on a recent JDK, which PERFMNT_JDK25 names: see docs/testing.md.

load ../e2e/common
load ../e2e/profile
load ../e2e/profile-jfr

setup_file() {
	compile_hotspots
}

setup() {
	[ -x "${PERFMNT_JDK25:-}/bin/java" ] || skip "PERFMNT_JDK25 does not name a JDK"
	export JAVA=$PERFMNT_JDK25/bin/java
	enter_with_hotspots
}

teardown() {
	stop_started
	leave_work_dir
}

@test "on JDK 25, an inlined method heads its profile" {
	finds_inlined_method
}

@test "on JDK 25, an allocation site heads its profile" {
	retry finds_allocation_site
}

@test "on JDK 25, a contended lock heads its profile" {
	retry finds_contended_lock
}

@test "on JDK 25, a server is profiled only in its last pulse" {
	profiles_last_pulse
}

@test "on JDK 25, a running JVM is profiled" {
	profiles_attached_jvm
}
