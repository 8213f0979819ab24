#!/usr/bin/env bats
# [metrics]: numbers as programs really print them.

load common

setup() {
	enter_work_dir
}

teardown() {
	leave_work_dir
}

mean() {
	field "r/results/default/$1" mean
}

# versus OLD NEW LINE...: two variants that print those, with t as the primary metric.
versus() {
	run_spec r 'iterations = 3' 'primary = t' '[variant old]' "command = echo time: $1" \
		'[variant new]' "command = echo time: $2" '[metrics]' "${@:3}"
}

@test "colour codes reach no pattern, and stay in the kept output" {
	printf '  Instructions:  \033[1m48210\033[0m\n' >out
	run_spec r 'command = cat out' 'iterations = 1' '[metrics]' \
		'strict = Instructions:\s+(\d+)$' 'loose = Instructions:\D*(\d+)'
	[ "$(mean strict) $(mean loose)" = '48210 48210' ]
	cmp out r/iterations/1/stdout
}

@test "colour codes reach neither ready nor fail, in the output or in a log" {
	printf '\033[32mserver\033[0m \033[1mup\033[0m\n' >up
	printf '\033[31mERROR\033[0m: no port\n' >down
	run_spec r 'command = cat up; sleep 60' 'iterations = 1' '[server]' 'ready = ^server up$' 'fail = 32m'
	run_spec log 'command = cat up >>my.log; sleep 60' 'iterations = 1' '[server]' 'log = my.log' \
		'ready = ^server up$'
	run ! run_spec bad 'command = cat down; sleep 60' 'iterations = 1' '[server]' 'ready = up' \
		'fail = ^ERROR: '
	grep -F 'ERROR: no port' bad/error
}

@test "grouped digits are read, and the way out for an ambiguous comma works" {
	run_spec r 'command = echo a 1,234,567.80 b 1,234' 'iterations = 1' '[metrics]' \
		'a = a ([\d,.]+)' 'b = b ([\d,.]+)'
	[ "$(mean a)" = 1234567.8 ]
	[ ! -e r/results/default/b ]
	grep -F 'end the command with | tr -d , if' r/warnings
	rm -r r
	run_spec r 'command = echo b 1,234 | tr -d ,' 'iterations = 1' '[metrics]' 'b = b ([\d,.]+)'
	[ "$(mean b)" = 1234 ]
}

@test "max, min and count keep their whole names" {
	printf 'pause 750 ms\npause 2 s\npause 250 ms\n' >out
	run_spec r 'command = cat out' 'iterations = 1' 'primary = max.pause' '[metrics]' \
		'max.pause = (\d+) (\w+)' 'min.pause = (\d+) (\w+)' 'sum.pause = (\d+) (\w+)' \
		'count.pause = ^pause' 'count.full = ^full'
	[ "$(mean max.pause) $(mean min.pause) $(mean pause)" = '2 0.25 3' ]
	[ "$(mean count.pause) $(mean count.full)" = '3 0' ]
}

@test "with its unit captured, 1.2 ms is 26% more than 950 us" {
	versus '950 us' '1.2 ms' 't = time: ([\d.]+) *(\S+)'
	[ "$(field r/results/old/t mean)" = 0.00095 ]
	grep -F 't is 26.3% higher' r/summary
	run -1 perfmnt compare r --max-regression 5%
}

@test "a unit that changes and is not captured withholds the verdict, and passes no gate" {
	versus '950 us' '1.2 ms' 't = time: ([\d.]+)'
	grep -F 'capture the unit in a second group' r/warnings
	grep -E 'cannot be compared.*unit' r/summary
	grep -P '^new\told\tt\tNA\t' r/tables/compare.tsv
	run ! perfmnt compare r --max-regression 5%
}

@test "samples of one command in different units give no headline figure" {
	# shellcheck disable=SC2016
	run_spec r 'iterations = 3' 'primary = t' '[metrics]' 't = ([\d.]+)' '[run]' \
		'command = [ $PERFMNT_ITERATION = 2 ] && echo 1.2 ms || echo 950 us'
	head -n 1 r/summary | grep -F 't has no mean, as its samples are in different units'
}

@test "two runs in different units are not compared either" {
	for time in '950 us' '1.2 ms' '990 us'; do
		run_spec "${time/ /}" 'iterations = 3' 'primary = t' "command = echo $time" '[metrics]' 't = ([\d.]+)'
	done
	run ! perfmnt compare 950us 1.2ms --max-regression 5%
	[[ $output == *'cannot be compared'*unit* ]]
	perfmnt compare 950us 990us --max-regression 5%
}

@test "a history finds no change where only the unit did" {
	for number in {1..12}; do
		if ((number <= 6)); then line='950 us 10'; else line='0.95 ms 20'; fi
		run_spec "r$number" 'iterations = 2' "command = echo $line" 'collect = none' '[metrics]' \
			'time = ^([\d.]+)' 'size = (\d+)$'
	done
	perfmnt history r{1..12} >changes
	cat changes
	grep -w size changes
	run ! grep -w time changes
}

@test "a name that claims another unit than the number has is not believed in silence" {
	run_spec r 'command = echo heap 512m, p99 5 ms, avg 2 min 1, rate 3 kB/ms' 'iterations = 1' '[metrics]' \
		'heap_bytes = heap (\d+)(\w+)' 'p99_ms = p99 (\d+) (\w+)' 'bare_seconds = p99 (\d+) ms' \
		'good_seconds = p99 (\d+) (\w+)' 'good_ms = p99 (\d+)' 'good_avg_seconds = avg (\d+)' \
		'good_per_ms = rate (\d+) (\S+)'
	[ ! -e r/results/default/heap_bytes ]
	[ ! -e r/results/default/p99_ms ]
	grep -F 'heap_bytes was not measured: its second group turns it into seconds (m is minutes)' r/warnings
	grep -F 'p99_ms was not measured' r/warnings
	grep -F 'bare_seconds is shown as seconds, but its number was printed in ms' r/warnings
	[ "$(mean good_seconds) $(mean good_ms) $(mean good_avg_seconds) $(mean good_per_ms)" = '0.005 5 2 3000' ]
	run ! grep good_ r/warnings
}
