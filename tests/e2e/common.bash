# shellcheck shell=bash
# What every end-to-end test starts from. PERFMNT_BUILD names the build directory.
bats_require_minimum_version 1.5.0

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
BUILD=${PERFMNT_BUILD:-$ROOT/build}
export ROOT BUILD PATH="$BUILD:$PATH" WORKLOADS="$BUILD/tests" DATA="$ROOT/tests/data"
# Debian's SciPy and Selenium belong to the system's Python, whatever else is on PATH.
export PYTHON=${PERFMNT_PYTHON:-/usr/bin/python3}
export OTHER_UID=60001

# Gives the test an empty working directory, $WORK, that other users can reach, and a store in it.
enter_work_dir() {
	WORK=$(mktemp -d "${TMPDIR:-/tmp}/perfmnt-test.XXXXXX")
	chmod 1777 "$WORK"
	export PERFMNT_STORE=$WORK/default-store
	cd "$WORK" || return
}

leave_work_dir() {
	cd / || return
	[ -z "${WORK:-}" ] || rm -rf --one-file-system "$WORK"
}

need() {
	local program
	for program; do
		command -v "$program" >/dev/null || skip "$program is not installed"
	done
}

need_root() {
	[ "$(id -u)" = 0 ] || skip "needs root"
}

# Asks only the host, so that a program that fails to load fails its tests.
need_bpf() {
	local capabilities
	need_root
	capabilities=0x$(awk '/^CapEff/ { print $2 }' /proc/self/status)
	(((capabilities >> 21 & 1) || (capabilities >> 38 & 3) == 3)) || skip "needs CAP_BPF and CAP_PERFMON"
	grep -q ' 4294967295$' /proc/self/uid_map || skip "BPF needs the first user namespace"
	[ -r /sys/kernel/btf/vmlinux ] || skip "the kernel has no BTF"
	ldd "$BUILD/perfmnt" | grep -q libbpf || [ -n "${CI:-}" ] || skip "libbpf or clang is not installed"
}

# Whether anybody may open perf events on their own processes.
need_user_perf() {
	(($(cat /proc/sys/kernel/perf_event_paranoid) <= 2)) || skip "perf_event_paranoid is over 2"
}

need_python() {
	"$PYTHON" -c "import $1" 2>/dev/null || skip "Python's $1 is not installed"
}

allowed_cpus() {
	awk '/^Cpus_allowed_list/ {
		n = split($2, ranges, ",")
		for (i = 1; i <= n; i++) {
			last = split(ranges[i], ends, "-")
			for (cpu = ends[1]; cpu <= ends[last]; cpu++) print cpu
		}
	}' /proc/self/status
}

first_cpu() { allowed_cpus | sed -n 1p; }
last_cpu() { allowed_cpus | sed -n '$p'; }

need_two_cpus() {
	[ "$(first_cpu)" != "$(last_cpu)" ] || skip "needs two CPUs"
}

# Copies perfmnt and the named workloads to $WORK/bin, as the checkout may be closed to others.
share_programs() {
	mkdir -p "$WORK/bin"
	cp "$BUILD/perfmnt" "$BUILD/perfmnt-launcher" "${@/#/$WORKLOADS/}" "$WORK/bin/"
	PATH="$WORK/bin:$PATH"
}

# as_user UID COMMAND...
as_user() {
	setpriv --reuid "$1" --regid "$1" --clear-groups env HOME="$WORK" "${@:2}"
}

# Without root: as another user if this is root, and otherwise as this one.
unprivileged() {
	if [ "$(id -u)" = 0 ]; then as_user "$OTHER_UID" "$@"; else "$@"; fi
}

# run_spec DIR LINE...: one `perfmnt run`, with a deadline.
run_spec() {
	printf '%s\n' "${@:2}" | timeout -k 5 90 perfmnt run - -o "$1"
}

# field FILE KEY: the value in a `key value` file.
field() {
	awk -v key="$2" '$1 == key { print substr($0, length(key) + 2); found = 1 }
		END { exit !found }' "$1"
}

# holds EXPRESSION: a comparison of real numbers, in awk.
holds() {
	[[ $1 != *NA* ]] && awk "BEGIN { exit !($1) }" && return
	echo "does not hold: $1" >&2
	return 1
}

# The one failure that retry repeats: a figure that the machine's noise can move was out of bounds.
out_of_tolerance() { return 75; }

# roughly EXPRESSION: like holds, for such a figure. One that is missing is a plain failure.
roughly() {
	holds "($1) || 1" || return
	holds "$1" || out_of_tolerance
}

# near VALUE EXPECTED SHARE [SLACK]: roughly within that share of it, or within the slack.
near() {
	[[ -n $1 && -n $2 ]] || { echo "near: a value is missing" >&2 && return 1; }
	roughly "($1 - $2) ^ 2 <= ($3 * $2) ^ 2 || ($1 - $2) ^ 2 <= (${4:-0}) ^ 2"
}

# retry FUNCTION [ARGUMENT...]: tries up to four times while it is out of tolerance, and logs each
# retry. Any other failure is final, so that a race cannot hide. errexit is off in the function:
# it must return the status of the first check that fails.
retry() {
	local left result
	for left in 3 2 1 0; do
		"$@" && return
		result=$?
		((result == 75 && left > 0)) || return "$result"
		echo "# retried: $BATS_TEST_DESCRIPTION" >&3
	done
}

# eventually COMMAND...: tries for up to 30 seconds.
eventually() {
	local deadline=$((SECONDS + 30))
	until "$@"; do
		if ((SECONDS >= deadline)); then
			echo "never came true: $*" >&2
			return 1
		fi
		sleep 0.02
	done
}
