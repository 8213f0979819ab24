# shellcheck shell=bash
# What the tests of `why` share. The workloads plant a cause, and time it by their own clocks.

setup() {
	enter_work_dir
	share_programs planted ping-pong
	STARTED=()
	AS=()
}

teardown() {
	local pid
	for pid in "${STARTED[@]}"; do
		kill -KILL "$pid" 2>/dev/null || true
		wait "$pid" 2>/dev/null || true
	done
	leave_work_dir
}

# explain LINE...: a run in `out` that only explains, under the command in the array AS.
explain() {
	rm -rf out ./*.clocks
	printf '%s\n' 'iterations = 0' "$@" >out.ini
	"${AS[@]}" timeout -k 5 "${DEADLINE:-60}" perfmnt run out.ini -o out >out.log
	cat out/why out/warnings
}

# explain_pair OLD NEW LINE...: the commands write their clocks to old.clocks and new.clocks.
explain_pair() {
	explain "${@:3}" '[why]' "iterations = ${ROUNDS:-6}" \
		'[variant old]' "command = $1" 'env.CLOCKS = old.clocks' \
		'[variant new]' "command = $2" 'env.CLOCKS = new.clocks'
}

# clock VARIANT EXPRESSION: the mean of an expression in wall, cpu and runqueue.
clock() {
	awk "{ wall = \$1; cpu = \$2; runqueue = \$3; sum += $2 } END { printf \"%f\", sum / NR }" "$1.clocks"
}

# part VARIANT STATE [REGEX]: the seconds in tables/why.tsv whose "program function" matches.
part() {
	awk -F'\t' -v variant="$1" -v state="^($2)\$" -v text="${3:-}" '
		$1 == variant && $2 ~ state && $3 " " $4 ~ text { sum += $5 }
		END { printf "%f", sum }' out/tables/why.tsv
}

# first_cause STATE REGEX SECONDS: the first cause of the difference is that, within 15%. Whatever
# else runs on the machine is a real cause too, so a wait for a CPU may come before it.
first_cause() {
	local size unit state rest
	read -r size unit state rest < <(sed -n '2,/^$/p' out/why |
		awk -v planted="$1" '$3 != "runqueue" || planted == "runqueue"')
	[[ $state == "$1" && $rest =~ $2 ]] || out_of_tolerance || return
	case $unit in
	ms) size="$size / 1e3" ;;
	us) size="$size / 1e6" ;;
	esac
	near "$size" "$3" 0.15
}

# finds STATE REGEX CLOCK ARGUMENT...: for `planted ARGUMENT...` against one that plants nothing.
finds() {
	explain_pair 'planted none 0' "planted ${*:4}" && first_cause "$1" "$2" "$(clock new "$3")"
}

# start_backend MILLISECONDS: sets BACKEND to its port.
start_backend() {
	BACKEND=$("$PYTHON" -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
	planted listen "$BACKEND" "$1" >backend.out 3>&- &
	STARTED+=("$!")
	eventually grep -q ready backend.out
}

need_disk() {
	[[ $(stat -f -c %T .) != @(tmpfs|ramfs) ]] || skip "the working directory is not on a disk"
}

# adds_up: each explained iteration's causes add up to its wall time, and under 2% is unexplained.
adds_up() {
	awk -F'\t' 'FILENAME ~ /causes/ { sum[$1] += $5; unknown[$1] += $2 == "unexplained" ? $5 : 0; next }
		$4 == "explained" && $5 == "wall_seconds" {
			seen++
			bad += (sum[$1] - $6) ^ 2 > (0.001 * $6) ^ 2 || unknown[$1] > 0.02 * $6
		}
		END { exit !seen || bad }' out/tables/causes.tsv out/tables/samples.tsv
}
