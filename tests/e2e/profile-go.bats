#!/usr/bin/env bats
# [profile] on stripped Go programs, whose names are in the runtime's own table.

load common
load profile

setup() {
	need go
	need_sampling
	enter_work_dir
}

teardown() {
	leave_work_dir
}

# names_are_found LINKER_FLAGS [BUILD_FLAG...]
names_are_found() {
	GOCACHE=$BATS_FILE_TMPDIR/cache go build -ldflags "-s -w $1" "${@:2}" -o app \
		"$DATA/profile/three-to-one.go"
	profile ./app 'frequency = 999'
	local stack='^app;runtime.goexit;runtime.main;(main.main;)?'
	three_to_one "${stack}main.heavy$" "${stack}main.light$"
	never_warns '(lack their callers|no name)'
}

@test "a stripped Go program has its names and callers" {
	names_are_found ''
}

@test "so has one that the C linker has made position-independent" {
	need cc
	[ "$(go env CGO_ENABLED)" = 1 ] || skip "this Go has no cgo"
	names_are_found -linkmode=external -buildmode=pie
}
