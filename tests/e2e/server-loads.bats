#!/usr/bin/env bats
# Loads as pulses, and servers that misbehave under them.

load common
load server

@test "an iteration's value is the mean of what its measured pulses printed" {
	need ab
	serve '' '[load warm]' "command = ab -n 30 $URL" \
		'[load full]' "command = ab -n 100 -c 4 $URL" 'repeat = 3' 'measure-last = 2'
	for number in 1 2 3 4; do
		rates[number]=$(printed_rate "r/iterations/1/pulses/$number/stdout")
		holds "$(pulse $number throughput_rps) == ${rates[number]}"
	done
	holds "($(sample throughput_rps) - (${rates[3]} + ${rates[4]}) / 2) ^ 2 < 1e-12"
	[ "$(awk -F'\t' '$5 == "requests" { printf "%s:%s ", $3, $6 }' r/tables/pulses.tsv)" = \
		'warm:30 full:100 full:100 full:100 ' ]
	# It was stopped gracefully, and its status 143 was no failure.
	grep -qx 'served 330' r/iterations/1/stdout
}

@test "a pulse has the server's own CPU time and RSS" {
	need ab
	serve 'work-us=2000 resident-mib=40' '[load none]' 'command = true' \
		'[load some]' "command = ab -n 100 $URL" '[load more]' "command = ab -n 50 $URL"
	holds "$(pulse 1 cpu_seconds) < 0.05"
	holds "$(pulse 2 cpu_seconds) >= 0.18"
	holds "$(pulse 3 cpu_seconds) >= 0.09 && $(pulse 3 cpu_seconds) < 0.18"
	holds "$(sample cpu_seconds) >= 0.3"
	holds "$(pulse 1 rss_bytes) < 10 * 2 ^ 20"
	holds "$(sample rss_bytes) >= 40 * 2 ^ 20 && $(sample rss_bytes) < 50 * 2 ^ 20"
}

@test "a load runs on the CPUs that the server lacks, after its delay" {
	need_two_cpus
	# shellcheck disable=SC2016 # the load's shell expands this
	serve '' '[run]' "cpus = $(last_cpu)" 'primary = wall_seconds' '[load where]' 'delay = 0.1s' \
		'repeat = 2' 'command = grep -h Cpus_allowed_list /proc/self/status /proc/$PERFMNT_PID/status'
	grep -qx "Cpus_allowed_list:.$(first_cpu)\b.*" <(sed -n 1p r/iterations/1/pulses/2/stdout)
	[ "$(sed -n 2p r/iterations/1/pulses/2/stdout | cut -f2)" = "$(last_cpu)" ]
	holds "$(sample wall_seconds) >= 0.2"
	does_not_warn 'shares CPUs'
}

@test "[metrics] reads other loads, and sums what the server prints as it stops" {
	# shellcheck disable=SC2016 # the load's shell expands this
	run_spec r 'iterations = 1' \
		'command = trap "echo spent 5; echo spent 7; echo rate 1; exit" TERM; echo up; sleep 60 & wait' \
		'[server]' 'ready = up' '[metrics]' 'throughput_rps = ^rate (\d+)' 'sum.spent = ^spent (\d+)' \
		'[load other]' 'command = echo rate ${PERFMNT_PULSE}00' 'repeat = 3' 'measure-last = 2'
	[ "$(sample throughput_rps)" = 250 ]
	[ "$(sample spent)" = 12 ]
}

@test "a load that is not understood, or that fails, is named" {
	run -1 serve '' '[load odd]' 'command = echo fast'
	fails_with '[load odd] failed in pulse 1: its output is not that of wrk'
	rm -r r
	run -1 serve '' '[load broken]' 'command = echo no plan >&2; exit 4'
	fails_with '[load broken] failed in pulse 1: it exited with status 4: no plan'
}

@test "a server that answers only 404 gives no throughput" {
	need wrk ab
	for load in 'wrk -t1 -c2 -d1s' 'ab -n 50'; do
		rm -rf r
		run -1 serve 'missing-every=1 sleep-us=1000' '[load l]' "command = $load $URL"
		fails_with 'requests failed (100%, and max-errors is 1%), with an error status'
		[ -z "$(pulse 1 throughput_rps)" ]
	done
}

@test "failures within max-errors are taken out of the throughput" {
	need ab
	serve missing-every=10 'max-errors = 10%' '[load l]' "command = ab -n 100 $URL"
	[ "$(sample errors)" = 10 ]
	holds "($(sample throughput_rps) / $(printed_rate r/iterations/1/pulses/1/stdout) - 0.9) ^ 2 < 1e-18"
}

@test "failures in an unmeasured pulse are only a warning" {
	need ab
	serve unavailable=20 '[load l]' "command = ab -n 20 $URL" 'repeat = 2'
	warns 'in unmeasured pulse 1 of [load l], 20 of 20 requests failed'
	[ "$(sample errors)" = 0 ]
}

@test "a server that never answers gives no throughput and no latency" {
	need wrk
	run -1 serve silent=1 '[load l]' "command = wrk -t1 -c1 -d1s --latency $URL"
	fails_with 'the server answered no request'
	[ "$(grep -c -e latency -e throughput r/tables/pulses.tsv)" = 0 ]
}

@test "a server that dies under load fails at once" {
	need ab
	for load in "wrk -t1 -c1 -d200s" 'ab -n 100'; do
		need "${load%% *}"
		rm -rf r
		run -1 serve exit-after=5 '[load l]' "command = $load $URL"
		fails_with 'the server ended before perfmnt stopped it: it exited with status 3'
	done
}

@test "timeout ends a server and its load" {
	run -1 serve '' '[load l]' 'command = sleep 600' '[run]' 'timeout = 0.3s'
	[ "$(cat r/state)" = failed ]
	grep -qiE 'timeout|timed out' r/error
}

@test "a server that ignores SIGTERM is killed, with a warning" {
	need ab
	serve ignore-term=1 '[load l]' "command = echo \$PERFMNT_PID >pid; ab -n 10 $URL" \
		'[run]' 'stop-timeout = 0.2s'
	warns stop-timeout
	[ ! -e "/proc/$(cat pid)" ]
}

@test "a server that floods its output is not held up" {
	need ab
	serve flood=256 '[load l]' "command = ab -n 200 $URL" '[metrics]' 'served = ^served (\d+)'
	[ "$(sample served)" = 200 ]
	[ "$(stat -c %s r/iterations/1/stdout)" -le $((1 << 20)) ]
}

@test "a load's output is kept even when the server's is discarded" {
	need ab
	serve flood=1 '[load l]' "command = ab -n 5 $URL" '[run]' 'output = discard'
	[ ! -s r/iterations/1/stdout ]
	holds "$(sample throughput_rps) == $(printed_rate r/iterations/1/pulses/1/stdout)"
}

@test "an interrupt stops the server and its load" {
	# shellcheck disable=SC2016 # the load's shell expands these
	printf '%s\n' "command = $SERVER" '[server]' 'ready = listening' '[load l]' \
		'command = echo $PERFMNT_PID $$ >pids.new; mv pids.new pids; exec sleep 600' >spec.ini
	perfmnt run spec.ini -o r 3>&- &
	BACKGROUND=$!
	eventually test -e pids
	kill "$BACKGROUND"
	wait "$BACKGROUND" || true
	[ "$(cat r/state)" = interrupted ]
	read -r server_pid load_pid <pids
	[ ! -e "/proc/$server_pid" ]
	[ ! -e "/proc/$load_pid" ]
	grep -qx 'served 0' r/iterations/1/stdout
}

@test "server iterations leave no descriptor behind" {
	# shellcheck disable=SC2016 # the hook's shell expands this
	run_spec r 'iterations = 12' "command = $SERVER >>app.log" 'primary = startup_seconds' \
		'prepare = sleep 0.02; ls /proc/$PERFMNT_SUPERVISOR/fd | wc -l >>counts' \
		'[server]' 'log = app.log' 'ready = listening' 'ready-port = {port}' "ready-url = $URL" \
		'ready-command = true' '[load l]' 'command = true' '[service s]' 'command = sleep {port}'
	# The count wavers while the hook's own pipes are handed over; a leak would add ten.
	holds "$(sed -n 12p counts) < $(sed -n 2p counts) + 5"
}
