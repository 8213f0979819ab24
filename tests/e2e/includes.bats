#!/usr/bin/env bats
# The check that scripts/lint makes of includes.

bats_require_minimum_version 1.5.0

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	mkdir util results collectors runner fs cli
	echo '#include "util/a.h"' >runner/b.c
	CHECK=$BATS_TEST_DIRNAME/../../scripts/check-includes
	"$CHECK" .
}

@test "an include that points upward is named" {
	echo '#include "fs/c.h"' >results/d.h
	run -1 "$CHECK" .
	[ "$output" = "results/d includes fs/c, which is above it" ]
}

@test "a cycle through one module's source and another's header is named" {
	echo '#include "runner/e.h"' >>runner/b.c
	echo '#include "runner/b.h"' >runner/e.h
	run -1 "$CHECK" .
	[[ $output == *loop*runner/e* ]]
}
