# shellcheck shell=bash
# What the tests of the collectors share.

setup() {
	enter_work_dir
	share_programs threads crowd touch-memory ping-pong no-perf
	STARTED=()
}

teardown() {
	local pid
	for pid in "${STARTED[@]}"; do
		kill -KILL "$pid" 2>/dev/null || true
		wait "$pid" 2>/dev/null || true
	done
	leave_work_dir
}

# measure DIR LINE...: one iteration, under the command in the array AS if that is set.
measure() {
	rm -rf "$1"
	printf '%s\n' "${@:2}" >"$1.ini"
	grep -qE '^(iterations|attach|duration) ' "$1.ini" || sed -i '1i iterations = 1' "$1.ini"
	"${AS[@]}" timeout -k 5 120 perfmnt run "$1.ini" -o "$1" >"$1.out"
}

# use_source NAME: later runs take their tenancy from it, with no more rights than it needs.
use_source() {
	case $1 in
	bpf) need_bpf && AS=() ;;
	switch-records) need_user_perf && AS=(unprivileged) ;;
	esac
	# shellcheck disable=SC2034 # for the tests
	SOURCE="tenancy-source = $1"
}

need_perf() {
	need perf
	perf stat -e task-clock true 2>/dev/null || skip "perf cannot count here"
}

# metric DIR NAME [ITERATION]: fails if it is absent.
metric() {
	awk -F'\t' -v name="$2" -v iteration="${3:-1}" '
		$1 == iteration && $5 == name { print $6; found = 1 }
		END { exit !found }' "$1/tables/samples.tsv"
}

# thread DIR TID COLUMN: a cell of threads.tsv.
thread() {
	awk -F'\t' -v tid="$2" -v name="$3" '
		NR == 1 { for (i = 1; i <= NF; i++) if ($i == name) column = i }
		$3 == tid { print $column; found = 1 }
		END { exit !found }' "$1/tables/threads.tsv"
}

# start_crowd ARGUMENT...: as the user of later runs. Sets CROWD.
start_crowd() {
	: >crowd.out
	# shellcheck disable=SC2016
	"${AS[@]}" sh -c 'echo $$; exec crowd "$@"' sh "$@" >crowd.out 3>&- &
	eventually grep -q ready crowd.out
	CROWD=$(head -n 1 crowd.out)
	STARTED+=("$CROWD")
}

# start_watching PID LINE...: attaches in the background, and writes the run to `out`.
start_watching() {
	rm -rf out
	printf '%s\n' "attach = $1" 'duration = 60s' "${@:2}" >out.ini
	# shellcheck disable=SC2016
	"${AS[@]}" sh -c 'echo $$; exec perfmnt run out.ini -o out' >out.out 3>&- &
	WATCHER=$!
	eventually grep -qs 'attached to' out/log
	STARTED+=("$(head -n 1 out.out)")
}

stop_watching() {
	kill -INT "${STARTED[-1]}"
	unset 'STARTED[-1]'
	wait "$WATCHER"
}

# watch_crowd LINE...: has the crowd do its work while it is watched.
watch_crowd() {
	start_watching "$CROWD" "$@"
	kill -USR1 "$CROWD"
	eventually grep -q 'done' crowd.out
	stop_watching
}
