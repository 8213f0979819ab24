# shellcheck shell=bash
# What the tests of servers share.

export SERVER="$WORKLOADS/http-server {port}"
PATH=$PATH:$ROOT/.cache/tools/conda/bin
export URL='http://127.0.0.1:{port}/ping'

setup() {
	enter_work_dir
}

teardown() {
	if [ -n "${BACKGROUND:-}" ]; then
		kill "$BACKGROUND" 2>/dev/null || true
		wait "$BACKGROUND" 2>/dev/null || true
	fi
	leave_work_dir
}

# serve OPTIONS LINE...: one iteration of http-server, written to r. The lines follow [server].
serve() {
	run_spec r 'iterations = 1' "command = $SERVER $1" '[server]' 'ready = ^listening' "${@:2}"
}

# sample METRIC: its values in the measured iterations.
sample() {
	awk -F'\t' -v metric="$1" '$4 == "measured" && $5 == metric { print $6 }' r/tables/samples.tsv
}

# pulse NUMBER METRIC: in the first iteration.
pulse() {
	awk -F'\t' -v pulse="$1" -v metric="$2" '$1 == 1 && $2 == pulse && $5 == metric { print $6 }' \
		r/tables/pulses.tsv
}

# printed_rate FILE: what wrk or ab printed.
printed_rate() {
	sed -nE 's/^Requests(\/sec| per second): *([0-9.]+).*/\2/p' "$1"
}

# fails_with TEXT: the run failed for that reason, and gave no throughput.
fails_with() {
	cat r/error
	[ "$(cat r/state)" = failed ]
	grep -qF -- "$1" r/error
	[ ! -e r/results/default/throughput_rps ]
	[ "$(grep -c throughput_rps r/tables/samples.tsv)" = 0 ]
}

warns() {
	grep -F -- "$1" r/warnings || { cat r/warnings && false; }
}

does_not_warn() {
	[ -f r/warnings ] && ! grep -F -- "$1" r/warnings
}

# Starts an http-server that no run owns, and sets PORT.
start_other_server() {
	"$WORKLOADS/http-server" 0 >other.out 3>&- &
	BACKGROUND=$!
	eventually grep -q listening other.out
	PORT=$(awk '{ print $3 }' other.out)
	export PORT
}

# Debian's redis-server is a link to a program of redis-tools, in a package that starts a service.
need_redis() {
	need redis-benchmark
	command -v redis-server >/dev/null && return
	need redis-check-rdb
	mkdir -p "$WORK/bin"
	ln -s "$(command -v redis-check-rdb)" "$WORK/bin/redis-server"
	PATH=$WORK/bin:$PATH
}

need_postgres() {
	local dir
	for dir in "$ROOT/.cache/tools/conda/bin" /usr/lib/postgresql/*/bin; do
		if as_known_user test -x "$dir/postgres"; then PATH=$dir:$PATH; fi
	done
	need initdb postgres pgbench
	as_known_user test -x "$(command -v postgres)" || skip 'postgres is closed to other users'
}

# PostgreSQL refuses root, and its initdb refuses a user who has no name.
as_known_user() {
	if [ "$(id -u)" = 0 ]; then as_user "$(id -u nobody)" "$@"; else "$@"; fi
}
