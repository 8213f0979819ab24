#!/usr/bin/env bats
# shellcheck disable=SC2016 # the dollar signs in specs are for the benchmark's shell
# `order = duet`: variants that run at the same time on the same CPUs.

load common

setup() {
	enter_work_dir
	share_programs own-account arithmetic
}

teardown() { leave_work_dir; }

# duet DIR OLD NEW LINE...: without root.
duet() {
	rm -rf "$1"
	printf '%s\n' 'order = duet' "${@:4}" '[variant old]' "command = $2" '[variant new]' "command = $3" |
		unprivileged timeout -k 5 90 perfmnt run - -o "$1" >"$1.out"
}

# compared DIR METRIC COLUMN
compared() {
	awk -F'\t' -v metric="$2" -v name="$3" 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == name) column = i }
		$3 == metric { print $column }' "$1/tables/compare.tsv"
}

# sample DIR ITERATION METRIC
sample() {
	awk -F'\t' -v iteration="$2" -v metric="$3" '$1 == iteration && $5 == metric { print $6 }' "$1/tables/samples.tsv"
}

# Iterations 1 and 2 take turns, and 3 and 4 are the first duet.
each_has_its_own_figures() {
	local i out
	duet r 'own-account 50' 'own-account 100' 'iterations = 1' || return
	for i in 3 4; do
		out=r/iterations/$i/stdout
		[ "$(field "r/iterations/$i/info" kind)" = measured ] || return
		[ "$(awk -v i="$i" '$1 == i' r/tables/threads.tsv | wc -l)" = 1 ] || return
		roughly "$(field "$out" wait) > 0.005" &&
			near "$(sample r "$i" cpu_seconds)" "$(field "$out" cpu)" 0.03 0.001 &&
			near "$(sample r "$i" task-clock) / 1e9" "$(field "$out" cpu)" 0.1 0.001 &&
			near "$(sample r "$i" own_seconds)" "($(field "$out" life) - $(field "$out" wait))" 0.05 0.002 || return
	done
}

@test "variants share one CPU at the same time, and each keeps its own figures" {
	need_user_perf
	retry each_has_its_own_figures
	[ "$(field r/info order)" = duet ]
	[ "$(field r/info primary)" = cpu_seconds ]
	[[ $(field r/info cpus) =~ ^[0-9]+$ ]]
	[ "$(compared r wall_seconds verdict)" = NA ]
	[ -z "$(sample r 3 foreign_cpu_seconds)" ]
}

@test "with BPF, two trees' faults and memory stay apart" {
	need_bpf
	run_spec r 'order = duet' 'iterations = 2' 'tenancy-source = bpf' '[variant small]' "command = $WORKLOADS/arithmetic 20" \
		'[variant large]' "command = $WORKLOADS/touch-memory 64"
	holds "$(field r/results/small/page-faults max) < 500 && $(field r/results/small/rss_peak_bytes max) < 2 ^ 24"
	holds "$(field r/results/large/rss_peak_bytes min) > 2 ^ 26"
}

small_difference_is_found() {
	duet r 'arithmetic 50' 'arithmetic 52' 'iterations = 10' || return
	[ "$(compared r cpu_seconds verdict)" = higher ] || out_of_tolerance || return
	near "$(compared r cpu_seconds ratio)" 1.04 0.012
}

@test "4% more work is found, at its size" {
	retry small_difference_is_found
}

large_ratio_comes_from_turns() {
	local expected
	duet r 'arithmetic 10' 'arithmetic 20' 'iterations = 6' || return
	grep -q 'by the rounds that took turns' r.out || out_of_tolerance || return
	expected=$(awk -F'\t' '$4 == "alone" && $5 == "cpu_seconds" { sum += ($2 == "new" ? 1 : -1) * log($6); n += 0.5 }
		END { printf "%.9f", exp(sum / n) }' r/tables/samples.tsv)
	holds "($(compared r cpu_seconds ratio) - $expected) ^ 2 < 1e-12"
}

@test "a large ratio is that of the rounds that took turns" {
	retry large_ratio_comes_from_turns
	perfmnt compare r | grep 'by the rounds that took turns'
}

turns_overrule() {
	duet r 'touch a; arithmetic 20; rm a' 'sleep 0.01; test -e a && arithmetic 20 || arithmetic 40' 'iterations = 8' || return
	grep -q 'took turns contradict the duets on the cpu_seconds of new' r/warnings || out_of_tolerance || return
	near "$(compared r cpu_seconds ratio)" 1.9 0.15
}

@test "turns that contradict the duets win, with a warning" {
	retry turns_overrule
}

@test "added sleep does not pass a gate on CPU time" {
	run duet r 'arithmetic 30; sleep 0' 'arithmetic 30; sleep 0.03' 'budget = 1s' '[gate]' 'cpu_seconds = 10%'
	((status == 1 || status == 3))
	grep -E '^(fail|undecided) cpu_seconds.*own_seconds of new' r/gate
}

@test "partners get the same padding and hash seed, and files of their own" {
	line='echo ${#PERFMNT_PADDING} $PYTHONHASHSEED >>$PERFMNT_VARIANT; mkdir {files}/lock'
	duet r "$line" "$line" 'iterations = 4' 'keep-iterations = 0'
	[ "$(grep -c ' [0-9]' old)" = 4 ]
	[ "$(grep ' [0-9]' old | sort -u)" = "$(grep ' [0-9]' new | sort -u)" ]
	[ "$(grep ' [0-9]' old | sort -u | wc -l)" = 4 ]
	run -1 grep 'both write' r/warnings
	# Each starts first in half of the rounds.
	[ "$(awk -F'\t' '$4 == "measured" && !seen[$3]++ && $2 == "old"' r/tables/iterations.tsv | wc -l)" = 2 ]
}

@test "variants that write one file get a warning, and those that fail only together an error" {
	mkdir -m 777 out
	duet r 'seq 3 >out/f' 'seq 4 >out/f' 'iterations = 1'
	grep -q "both write $PWD/out/f, and in a duet" r/warnings

	line='mkdir lock && sleep 0.5 && rmdir lock'
	run -1 duet s "$line" "$line" 'iterations = 1'
	grep -q 'it ran well alone, so the variants may collide.*File exists' s/error
	[ "$(grep -c 'cut short, as .* failed beside it' s/tables/iterations.tsv)" = 1 ]
}

@test "what cannot run as a duet is refused" {
	run -2 duet r a b '[server]' 'ready = up'
	[[ $output == *'= duet is for plain commands'* ]]
	run -2 duet r a b 'primary = wall_seconds'
	[[ $output == *'choose cpu_seconds or own_seconds'* ]]
	run -2 duet r 'a {n}' 'b {n}' '[params]' 'n = 1..5'
	[[ $output == *'limit of 8 variants with one baseline'* ]]
	run -2 run_spec r 'order = duet' 'command = a'
	[[ $output == *'needs two variants'* ]]
}

@test "a cancelled duet leaves no process" {
	line='test $PERFMNT_ITERATION -le 2 || { echo $$ >>pids; exec sleep 60; }'
	printf '%s\n' 'order = duet' "command = $line" '[variant a]' '[variant b]' >spec.ini
	perfmnt run spec.ini -o r 3>&- &
	both_run() { [ "$(wc -l <pids)" = 2 ]; }
	eventually both_run
	kill $!
	wait $! || true
	[ "$(cat r/state)" = interrupted ]
	while read -r pid; do [ ! -e "/proc/$pid" ]; done <pids
}
