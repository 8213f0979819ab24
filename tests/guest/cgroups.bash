# shellcheck shell=bash
# For the tests that put a run in a cgroup; load it after common.

export SPIN='timeout 0.4 sh -c "while :; do :; done"; true'
# It holds all of its endless line in memory.
export HOG='tail /dev/zero'

# inside CGROUP COMMAND...
inside() {
	(echo "$BASHPID" >"$1/cgroup.procs" && "${@:2}")
}

# bare DIR LINE...: a run that collects nothing.
bare() {
	run_spec "$1" 'collect = none' "${@:2}" >/dev/null
}

# measured DIR: the numbers of its measured iterations.
measured() {
	awk -F'\t' '$4 == "measured" { printf "%s%s", gap, $1; gap = " " }' "$1/tables/iterations.tsv"
}

# has FILE PATTERN
has() {
	grep -qE -- "$2" "$1" || { cat "$1" && false; }
}
