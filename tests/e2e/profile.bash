# shellcheck shell=bash
# For the tests of profiles.

PROFILE=run/iterations/1/profile

need_sampling() {
	local paranoid
	paranoid=$(cat /proc/sys/kernel/perf_event_paranoid 2>/dev/null) || skip "needs perf events"
	[ "$(id -u)" = 0 ] || [ "$paranoid" -le 2 ] || skip "kernel.perf_event_paranoid is $paranoid"
}

# profile COMMAND [KEY...]: one profiled iteration in ./run, whose files are then in $PROFILE.
profile() {
	rm -rf run
	run_spec run "command = $1" 'cpus = all' 'iterations = 0' '[profile]' "${@:2}" >/dev/null
}

# samples PATTERN [FILE]: how many are in the folded stacks that match.
samples() {
	PATTERN=$1 awk '{ count = $NF; sub(/ [0-9]+$/, "") } $0 ~ ENVIRON["PATTERN"] { sum += count }
		END { print sum + 0 }' "${2:-$PROFILE/all.folded}"
}

# three_to_one HEAVY LIGHT: patterns whose samples are 3:1, within five standard errors.
three_to_one() {
	local heavy light
	heavy=$(samples "$1")
	light=$(samples "$2")
	holds "$heavy + $light >= 200"
	holds "($heavy / ($heavy + $light) - 0.75)^2 < 25 * 0.75 * 0.25 / ($heavy + $light)"
}

warns() {
	grep -E "profile: .*$1" run/warnings || {
		cat run/warnings
		return 1
	}
}

never_warns() {
	! grep -E "profile: .*$1" run/warnings
}

# start COMMAND...: in the background, as $STARTED. stop_started ends them all.
start() {
	"$@" 3>&- &
	STARTED=$!
	ALL_STARTED+=("$STARTED")
}

stop_started() {
	local pid
	for pid in "${ALL_STARTED[@]}"; do
		kill -CONT "$pid" 2>/dev/null || true
		kill "$pid" 2>/dev/null || true
		wait "$pid" 2>/dev/null || true
	done
	ALL_STARTED=()
}
