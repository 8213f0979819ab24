#!/usr/bin/env bats
# Suites, gates and shards. Most commands print their own scores, so no outcome depends on the machine.
load common
load mount

setup() {
	enter_work_dir
	# score BASE [FACTOR]: BASE times FACTOR, within 1% by a sequence that depends on the iteration.
	cat >score <<-'END'
		#!/bin/sh
		awk -v base="$1" -v factor="${2:-1}" -v n="$PERFMNT_ITERATION" \
			'BEGIN { print "got", base * factor * (1 + (n * 37 % 21 - 10) / 1000) }'
	END
	chmod +x score
}
teardown() {
	stop_mount
	leave_work_dir
}

SCORED=('primary = score' 'collect = none' 'seed = 1' '[metrics]' 'score = got (\S+)')

# suite DIR SLOW_SIZE [LINE...]: two builds over three sizes; `new` is 20% worse at SLOW_SIZE.
suite() {
	run_spec "$1" "${SCORED[@]}" '[params]' 'size = 10' 'size = 100' 'size = 1000' \
		'[variant old]' 'command = ./score {size}' \
		'[variant new]' "command = ./score {size} \$([ {size} = $2 ] && echo 1.2)" \
		'[run]' "${@:3}"
}

# rows TABLE COLUMNS: those columns of the rows about score, on one line.
rows() {
	awk -F'\t' '$3 == "score"' "$1" | cut -f"$2" | tr '\t\n' ' ;'
}

@test "identical builds pass a gate over three workloads, and a slowdown in one is named" {
	run -0 suite same none 'compare-by = variant' '[gate]' 'score = 5%'
	[ "$(head -1 same/gate)" = pass ]
	[ "$(rows same/tables/compare.tsv 1,2)" = \
		"new,size=10 old,size=10;new,size=100 old,size=100;new,size=1000 old,size=1000;" ]

	run -1 suite slow 100 'compare-by = variant' '[gate]' 'score = 5%'
	[ "$(cat slow/state)" = "done" ]
	[ "$(head -1 slow/gate)" = fail ]
	[ "$(wc -l <slow/gate)" = 2 ]
	grep -Ex 'fail score \(limit 5%\): new,size=100 is \+(19|20|21)\.[0-9]% against old,size=100 \([^;]*\)' slow/gate
	grep -q '^gate failed: score (limit 5%): new,size=100 ' slow/summary
	run -1 perfmnt compare slow
	run -0 perfmnt compare slow --gate score=30%
}

@test "a suite's ratios, geometric mean and confidence sequences equal SciPy's" {
	need_python scipy
	suite fixed 100 'compare-by = variant' 'iterations = 6'
	suite grouped 100 'compare-by = size' 'baseline = 100' 'iterations = 4' 'order = grouped'
	suite sequential none 'compare-by = variant' '[gate]' 'score = 3%'
	[ "$(field sequential/info intervals)" = confidence-sequence ]
	"$PYTHON" "$ROOT/tests/e2e/check-statistics.py" fixed grouped sequential
	# The cube root of 1.2 is 1.063.
	grep -E '^geometric mean of 3: new is worse than old: score is [56]\.[0-9]+% higher' <(head -1 fixed/summary)
	[ "$(rows grouped/tables/suite.tsv 1,2,7,8)" = "size=10 size=100 lower 2;size=1000 size=100 higher 2;" ]
}

@test "a baseline is chosen by name, value or label, also afterwards" {
	local sizes=('command = ./score {size}' 'iterations = 3' '[params]' 'size.small = 10' 'size.large = 40')
	run_spec named "${SCORED[@]}" '[run]' 'baseline = size=large' "${sizes[@]}"
	run_spec value "${SCORED[@]}" '[run]' 'compare-by = size' 'baseline = 40' "${sizes[@]}"
	[ "$(rows named/tables/compare.tsv 1,2,7)" = "size=small size=large lower;" ]
	[ "$(rows value/tables/compare.tsv 1,2,7)" = "size=small size=large lower;" ]
	[ "$(sed -n 2p named/tables/variants.tsv | cut -f1)" = size=large ]
	run -0 perfmnt compare value --baseline small
	[[ ${lines[0]} == "size=large is worse than size=small: score is "[34].* ]]

	suite plain none 'iterations = 6'
	run -1 perfmnt compare plain --max-regression 5%
	run -0 perfmnt compare plain --max-regression 5% --compare-by variant
	run -2 perfmnt compare plain --baseline old
	[[ $output == *"[variant old] gives several variants"*"compare-by"* ]]
	run -2 perfmnt compare plain --compare-by sise
	[[ $output == *'no parameter "sise"; choose from variant, size' ]]
}

@test "builds that fix a parameter are paired, and a variant without a partner is named" {
	run_spec r "${SCORED[@]}" '[run]' 'command = ./score {size} {factor}' 'iterations = 2' \
		'compare-by = variant' 'skip = ^a,b,size=2' '[params]' 'size = 1..2' \
		'[variant a,b]' 'param.factor = 1' '[variant c=d]' 'param.factor = 2'
	[ "$(rows r/tables/compare.tsv 1,2)" = "c=d,size=1 a,b,size=1;" ]
	grep -q '^c=d,size=2 is compared with nothing' r/warnings
}

@test "every --metric is gated, and a doubled memory fails" {
	run_spec r 'iterations = 5' "${SCORED[@]}" \
		'[variant old]' "command = $WORKLOADS/touch-memory 20 && ./score 1" '[variant new]' "command = $WORKLOADS/touch-memory 40 && ./score 1"
	run -0 perfmnt compare r --max-regression 10% --metric score
	run -1 perfmnt compare r --max-regression 10% --metric rss_peak_bytes --metric score
	[[ $output == *"gate failed: new is more than 10% worse in rss_peak_bytes"* ]]
	run -1 perfmnt compare r --gate score=10% --gate 'rss_peak_bytes=<30MiB'
	[[ $output == *"within its limit: score"*"gate failed: rss_peak_bytes (limit <30MiB): new is 4"?.?" MiB"* ]]
	run -0 perfmnt compare r --gate score=10% --gate 'rss_peak_bytes=<60MiB'
}

@test "a gate that cannot tell is undecided, once the budget is used" {
	local pair=('[variant old]' 'command = ./score 1' '[variant new]' 'command = ./score 1 1.02')
	run -3 run_spec few 'iterations = 2' "${SCORED[@]}" "${pair[@]}" '[gate]' 'score = 2%'
	[ "$(head -1 few/gate)" = undecided ]
	run -3 perfmnt compare few
	run -3 run_spec spent 'budget = 1s' "${SCORED[@]}" "${pair[@]}" '[gate]' 'score = 2%'
	holds "$(date -d "$(field spent/info ended)" +%s.%N) - $(date -d "$(field spent/info started)" +%s.%N) > 0.7"
	run -1 run_spec broke 'budget = 0' "${SCORED[@]}" "${pair[@]}" '[gate]' 'score = 50%, < 0.5'
	run -0 run_spec early 'budget = 80s' "${SCORED[@]}" "${pair[@]}" '[gate]' 'score = 10%'
	[ "$(field early/results/new/score n)" -le 8 ]
}

@test "zeros and constants are gated, and patterns cover many metrics" {
	local counts=('primary = a_misses' '[metrics]' 'a_misses = a (\d+)' 'b_misses = b (\d+)' '[gate]' '*_misses = 0%'
		'[variant old]' 'command = echo a 0 b 7' '[variant new]')
	run -0 run_spec same "${counts[@]}" 'command = echo a 0 b 7'
	[ "$(head -1 same/summary)" = "no difference within 1% between new and old in a_misses" ]
	run -1 run_spec worse "${counts[@]}" 'command = echo a 2 b 7'
	[ "$(sed -n 2p worse/gate)" = "fail *_misses (limit 0%): a_misses of new is +2 against old (+2 to +2)" ]
}

@test "a gate does not pass on lucky iterations, a missing metric or a failed run" {
	local old=("${SCORED[@]}" '[gate]' 'score = 50%' '[variant old]' 'command = ./score 1' '[variant new]')
	# shellcheck disable=SC2016
	local flaky='command = [ $PERFMNT_ITERATION -lt 13 ] && ./score 1'
	run -3 run_spec lucky 'iterations = 8' 'on-failure = continue' "${old[@]}" "$flaky"
	grep -q 'but 2 of its iterations failed' lucky/gate
	run -1 run_spec failed 'iterations = 8' "${old[@]}" "$flaky"
	[ "$(head -1 failed/gate)" = undecided ]
	run -3 run_spec absent 'command = true' 'iterations = 3' '[gate]' 'jit_cpu_seconds = < 1s'
	grep -q 'was not measured' absent/gate
}

@test "limits and suites that make no sense are refused with the way out" {
	while IFS='|' read -r spec message; do
		run -2 perfmnt check - <<<"$(printf 'command = echo {n}\n[params]\nn = 1..3\n[run]\n%b' "$spec")"
		[[ $output == *"$message"* ]]
	done <<-'END'
		[gate]\nwall_seconds = 5|write 5% for how much worse
		[gate]\nwall_seconds < 5ms|write it like wall_seconds = < 100ms
		[gate]\nwall_seconds <= 5ms|a limit is written like
		[gate]\nwall_secnds = 5%|did you mean "wall_seconds"
		[gate]\nthroughput_rps = 5%|needs a [load] section
		[gate]\nrss_peak_bytes = < 5ms|write it like < 64MiB
		[gate]\nwall_seconds = {n}%|holds for the whole run
		[gate]|has no limit
		skip = [23]\n[gate]\nwall_seconds = 5%|needs a baseline
		compare-by = variant|no two variants differ in variant alone
		baseline = n=4|no variant is "n=4"
		shard = 0/2|K from 1 to N
		shard = 1/3|work for only 2 shards
	END
}

@test "shards split a suite in whole comparisons, and compare takes them as one" {
	run -0 suite s1 100 'compare-by = variant' 'shard = 1/2' '[gate]' 'score = 5%'
	run -1 suite s2 100 'compare-by = variant' 'shard = 2/2' '[gate]' 'score = 5%'
	[ "$(rows s1/tables/compare.tsv 1)" = "new,size=10;new,size=1000;" ]
	[ "$(cd s2/results && echo *)" = "new,size=100 old,size=100" ]
	run -1 perfmnt compare s2 s1
	[[ ${lines[0]} == "geometric mean of 3: new is worse than old"* ]]
	[[ $output == *"gate failed: score (limit 5%): new,size=100 is"* ]]
	run -0 perfmnt compare s1
	[ "${lines[0]}" = "s1 is only shard 1/2 of its suite" ]
	run -2 perfmnt compare s1 s2 --compare-by size
	[[ $output == *"ran in different shards"* ]]

	for k in 1 2 3; do suite "t$k" none 'compare-by = variant' "shard = $k/3" 'iterations = 6'; done
	run -2 perfmnt compare t1 t3
	[[ $output == *"shard 2/3 of the suite of t1 is missing"* ]]
	run -1 perfmnt compare t1 t2 t3 s1 s2 --max-regression 5%
	[[ $output == *"gate failed: new,size=100 is more"* && $output != *"failed: old"* ]]
}

@test "a baseline that several shards ran counts only beside its own shard's variants" {
	for order in interleaved grouped; do
		# The second machine is ten times slower.
		for k in 1 2; do
			run_spec "$order$k" "${SCORED[@]}" '[run]' "command = ./score {n} $((k == 1 ? 1 : 10))" \
				"order = $order" "shard = $k/2" 'iterations = 4' '[params]' 'n = 1..3'
		done
		run -0 perfmnt compare "${order}1" "${order}2"
		[[ ${lines[0]} =~ ^"n=2 is worse than n=1: score is "(1\.9|2\.0) ]]
		[[ ${lines[1]} =~ ^"n=3 is worse than n=1: score is "(2\.9|3\.0) ]]
	done
}

@test "results.json tells variants with one command apart" {
	need_python json
	run_spec r 'iterations = 1' 'command = true' '[variant a]' '[variant b]' 'env.X = 1' '[variant c]' 'command = :'
	run -0 "$PYTHON" -c 'import json; print(*(r["command"] for r in json.load(open("r/results.json"))["results"]), sep="|")'
	[ "$output" = "true (a)|true (b)|:" ]
}

@test "a gate is a file of the mount, and does not pass while its run is live" {
	start_mount
	submit 'name = live' "command = [ \$PERFMNT_ITERATION -lt 4 ] || { touch $WORK/asleep; sleep 100; }" \
		'iterations = 4' '[gate]' 'rss_peak_bytes = < 1GiB'
	eventually test -e "$WORK/asleep"
	[ "$(cut -d' ' -f1 "$MNT/runs/live/gate" | xargs)" = "undecided pass" ]
	echo stop >"$MNT/runs/live/ctl"
	[ "$(await live)" = "done" ]
	[ "$(head -1 "$MNT/runs/live/gate")" = pass ]
}
