#!/usr/bin/env bats
# criterion.rs as Debian has it, in librust-criterion-dev. Compiling it takes a minute.

load ../e2e/common
load ../e2e/harnesses

@test "criterion gives the figures of its own estimates.json" {
	need cargo jq
	compgen -G '/usr/share/cargo/registry/criterion-0.3*' || skip "librust-criterion-dev is not installed"
	cp -r "$HARNESSES/criterion/." .
	mkdir .cargo
	printf '%s\n' 'source.crates-io.replace-with = "debian"' \
		'source.debian.directory = "/usr/share/cargo/registry"' 'profile.bench.opt-level = 0' \
		>.cargo/config.toml
	export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$WORK/target}
	test='cargo bench --offline --bench example'
	$test --no-run
	own() { jq '(.slope // .mean).point_estimate' "$CARGO_TARGET_DIR/criterion/$1/new/estimates.json"; }
	# The second run also prints how it differs from the first.
	for flags in '' '-- --color always'; do
		harness auto "$test $flags"
		reads sum_10_seconds "$(own 'sum 10') / 1e9" 1e-4
		reads a_group_with_a_long_name/bytes_bytes_per_second "8000e9 / $(own a_group_with_a_long_name/bytes)" 1e-4
		reads a_group_with_a_long_name/elements_elements_per_second \
			"1000e9 / $(own a_group_with_a_long_name/elements)" 1e-4
	done
	run ! harness criterion "BREAK=1 $test"
	fails_with 'exited with status'
	run ! harness criterion "$test -- nothing-has-this-name"
	fails_with 'format criterion: standard output holds no benchmark'
}
