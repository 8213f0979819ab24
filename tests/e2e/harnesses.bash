# shellcheck shell=bash
# What the tests of benchmark harnesses share.

export HARNESSES=$DATA/harnesses

setup() {
	enter_work_dir
}

teardown() {
	leave_work_dir
}

# harness FORMAT COMMAND: one iteration, written to r.
harness() {
	rm -rf r
	run_spec r 'iterations = 1' 'cpus = all' "format = $1" "command = $2"
}

# reads METRIC EXPECTED [SHARE]: EXPECTED is the tool's own figure, as an expression of awk.
reads() {
	local value
	value=$(awk -F'\t' -v metric="$1" '$5 == metric { print $6 }' r/tables/samples.tsv)
	holds "(${value:-NA} / ($2) - 1) ^ 2 <= ${3:-1e-9} ^ 2"
}

# fails_with TEXT: and the iteration gave no sample.
fails_with() {
	cat r/error
	grep -qF -- "$1" r/error
	[ "$(grep -c geomean r/tables/samples.tsv)" = 0 ]
}
