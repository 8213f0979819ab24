#!/usr/bin/env bats
# The tests' own retry.
load common

# Fails with the check that it is given, and counts its tries in TRIES.
count_and() {
	TRIES=$((TRIES + 1))
	"$@"
}

# tries_of CHECK...: how often retry tries it, and how many retries it logs.
tries_of() {
	TRIES=0
	retry count_and "$@" 2>/dev/null 3>"$BATS_TEST_TMPDIR/log" || true
	echo "$TRIES $(grep -c '^# retried: ' "$BATS_TEST_TMPDIR/log")"
}

@test "only a tolerance is retried, and each retry is logged" {
	[ "$(tries_of near 100 101 0.02)" = "1 0" ]
	[ "$(tries_of near 100 110 0.02)" = "4 3" ]
	[ "$(tries_of roughly '1 > 2')" = "4 3" ]
	[ "$(tries_of holds '1 > 2')" = "1 0" ]
	[ "$(tries_of false)" = "1 0" ]
	[ "$(tries_of near NA 110 0.02)" = "1 0" ]
	[ "$(tries_of near '' 110 0.02)" = "1 0" ]
}

@test "the tally counts retries" {
	run -0 "$ROOT/scripts/tally" <<<$'# retried: a\n# retried: a\nok 1 a'
	[ "$output" = $'retries of a tolerance: 2\n1 passed, 0 failed, 0 skipped' ]
}
