#!/usr/bin/env bats
# Loads at a rate, and sweeps for the highest rate that holds.

load common
load server

# A stand-in for a load tool. Each line of `answers` has a rate, and what to print at it: the
# achieved rate, the failed requests of 100, and the p99 in seconds.
sweep() {
	serve '' '[metrics]' 'throughput_rps = ^\d+ (\S+)' 'errors = ^\d+ \S+ (\S+)' 'requests = of (\d+)' \
		'latency_p99_seconds = ^\d+ \S+ \S+ ([\d.]+)' \
		'[load s]' "command = grep '^{rate} ' answers | sed 's/\$/ of 100/'" "$@"
}

# steps COLUMN: of tables/steps.tsv, on one line.
steps() {
	awk -F'\t' -v name="$1" 'NR == 1 { while ($++n != name && n < NF); next } { print $n }' r/tables/steps.tsv | xargs
}

@test "a sweep finds the capacity of a server to one step" {
	need h2load
	find_capacity() {
		rm -rf r
		# It answers one request at a time in 25 ms, which makes 40 a second.
		serve sleep-us=25000 '[load s]' "command = h2load --h1 -c1 --rps {rate} -n {rate} $URL" \
			'rate = 10..70 step 20' 'hold = latency_mean_seconds < 1s' || return
		[[ $(steps held) == *' 0 0' ]] || return
		roughly "$(sample max_rate_rps) == 30"
	}
	retry find_capacity
	[ "$(steps target_rps)" = '10 30 50 70' ]
	# One server took every step.
	grep -qx 'served 160' r/iterations/1/stdout
	holds "$(pulse 4 throughput_rps) <= 40 && $(pulse 4 latency_mean_seconds) >= 0.025"
}

@test "a step holds if its rate was achieved, its limit met, and few requests failed" {
	printf '%s\n' '100 99 0 0.01' '200 195 0 0.02' '300 300 0 0.2' '400 379 0 0.01' '500 500 9 0.01' >answers
	sweep 'rate = 100..500 step 100' 'hold = latency_p99_seconds < 100ms'
	[ "$(field r/info primary) $(sample max_rate_rps) $(sample throughput_rps)" = 'max_rate_rps 200 195' ]
	[ "$(steps held)" = '1 1 0 0 0' ]
	[ "$(steps throughput_rps)" = '99 195 300 379 NA' ]
	[ "$(steps latency_p99_seconds)" = '0.01 0.02 0.2 0.01 NA' ]
	# No mean is taken over different rates.
	[ -z "$(sample latency_p99_seconds)" ]
	grep -qE '^ +300/s +300/s +0 +200 ms +no$' r/summary
	does_not_warn climbing
	does_not_warn 'no line of output matches'
}

@test "a sweep says when its ends or its shape leave doubt" {
	printf '%s\n' '100 100 0 0.5' '200 200 0 0.01' >answers
	sweep 'rate = 100..200 times 2'
	[ "$(sample max_rate_rps)" = 200 ]
	warns 'every rate of [load s] held'

	rm -r r
	sweep 'rate = 100..200 times 2' 'hold = latency_p99_seconds < 0.1'
	[ "$(sample max_rate_rps)" = 200 ]
	warns 'held 200/s but not every lower rate: at 100/s latency_p99_seconds was 500 ms'

	rm -r r
	run -1 sweep 'rate = 100..200 times 2' 'hold = latency_p99_seconds < 1ms'
	fails_with 'no rate of [load s] held: at 100/s latency_p99_seconds was 500 ms'

	rm -r r
	run -1 sweep 'rate = 100..200 times 2' 'hold = latency_p90_seconds < 1s'
	fails_with '"hold" needs latency_p90_seconds, which the pulse lacks'
}

@test "a single rate is an ordinary load, which warns if it is missed" {
	echo '200 150 0 0.01' >answers
	sweep 'rate = 200' 'repeat = 2'
	[ "$(field r/info primary) $(sample throughput_rps) $(sample latency_p99_seconds)" = 'throughput_rps 150 0.01' ]
	[ -z "$(sample max_rate_rps)" ]
	warns 'did not reach its rate: at 200/s only 150/s were achieved'
}

@test "variants are compared by their highest rates" {
	# shellcheck disable=SC2016 # the load's shell expands this
	run_spec r 'iterations = 3' "command = $SERVER" '[params]' 'most = 200' 'most = 400' \
		'[server]' 'ready = ^listening' '[metrics]' 'throughput_rps = ^(\d+)' \
		'[load s]' 'command = echo $(({rate} < {most} ? {rate} : {most}))' 'rate = 100..800 times 2'
	[ "$(steps held)" = '3 3 0 0 3 3 3 0' ]
	[ "$(awk -F'\t' '$3 == "max_rate_rps" { printf "%.3f %s", $4, $7 }' r/tables/compare.tsv)" = '2.000 higher' ]
}

@test "check shows a sweep's steps, and warns of a {rate} that has no value" {
	printf '%s\n' 'command = true' '[server]' 'ready = up' '[load l]' 'command = echo {rate}' >spec.ini
	perfmnt check spec.ini | grep -F 'warning: [load l] has no "rate"'
	echo 'rate = 100..1000' >>spec.ini
	run -0 perfmnt check spec.ini
	[[ $output == *'100 to 1000 a second, in 901 steps'* && $output != *warning* ]]
}

@test "rates and limits that make no sense are refused" {
	refused() {
		printf '%s\n' 'command = true' '[server]' 'ready = up' '[load l]' "${@:2}" >spec.ini
		run ! perfmnt check spec.ini
		[[ $output == *"$1"* ]]
	}
	c='command = echo {rate}'
	refused 'not a number of requests' "$c" 'rate = 100, 200'
	refused 'not a number of requests' "$c" 'rate = 1,000'
	refused 'not a number of requests' "$c" 'rate = 0..10'
	refused 'limit of 1,000 steps' "$c" 'rate = 1000..9000'
	refused 'put {rate} in it' 'command = echo' 'rate = 1..3'
	refused 'drop "repeat"' "$c" 'rate = 1..3' 'repeat = 2'
	refused 'has a "hold" and no "rate"' "$c" 'hold = errors < 1'
	refused 'write it like latency_p99_seconds < 100ms' "$c" 'rate = 1..3' 'hold = 100ms'
	refused 'is not a duration' "$c" 'rate = 1..3' 'hold = latency_p99_seconds < 5%'
	refused 'did you mean "latency_p99_seconds"' "$c" 'rate = 1..3' 'hold = latency_p99_second < 5'
	refused 'ends in _seconds or _bytes takes a unit' "$c" 'rate = 1..3' 'hold = p99 < 100ms'
	refused 'fixed number of iterations' "$c" '[why]' 'iterations = 3' 'budget = 1s'
	refused 'none for "primary"' "$c" 'rate = 1..3' '[run]' 'primary = latency_p99_seconds'
	refused 'a second load' "$c" 'rate = 1..3' 'hold = errors < 1' '[load m]' "$c" 'rate = 1..3'
}
