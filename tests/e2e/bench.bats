#!/usr/bin/env bats
# perfmnt bench, and the file `brief`. hyperfine.bats holds the options against hyperfine's.
# shellcheck disable=SC2016 # shell commands as arguments
load common

setup() {
	enter_work_dir
}

teardown() {
	leave_work_dir
}

# fits FILE: on one screen of 80 columns, with a line left for the prompt.
fits() {
	cat "$1"
	(($(wc -l <"$1") < 24 && $(LC_ALL=C.UTF-8 wc -L <"$1") <= 80))
}

# on_terminal COMMAND: what it writes there.
on_terminal() {
	TERM=xterm script -qec "stty cols 80 rows 24; $1" /dev/null </dev/null | tr -d '\r'
}

@test "a user without root, FUSE or perf events gets one screen, and a small run in the store" {
	share_programs no-perf
	mkdir -m 777 cwd
	head -c 20000 "$BUILD/perfmnt" >cwd/f
	unprivileged env -C cwd -u PERFMNT_STORE XDG_STATE_HOME="$WORK/state" \
		no-perf perfmnt 'gzip -1 -c f' 'gzip -9 -c f' >printed
	fits printed
	[ "$(ls -A cwd)" = f ]
	cmp printed state/perfmnt/1/brief
	(($(du -sB1 state | cut -f1) < 1000000 && $(find state | wc -l) < 150))
	(($(field state/perfmnt/1/results/2/wall_seconds n) >= 10))
	grep -qxF "#2 gzip -9 -c f  $(command -v gzip)" printed
	[[ $(tail -n 2 printed) == *'gzip -9 -c f'*'gzip -1 -c f'* ]]
	# The counters that it lacks are no reason to doubt these figures.
	grep -q 'cannot be counted' state/perfmnt/1/info
	run -1 grep -E '^!.*(count|tenancy)' printed
}

@test "any command reaches the shell as it was given, also from the printed spec" {
	printf '%s\n' '#!/bin/sh' 'printf %s "$2" >got' >echoing-shell
	chmod +x echoing-shell
	for command in $'a\nb\n' "a\\" $'a \\\n b' ' a ' $'a\r\n#b' '{host} {port} {files} {command} ${x}' \
		$'\xff\xc2\xa0' '"a" \" \x41 ; # b' '[variant x]' 'a := "b"' $'\e[1m\t'; do
		perfmnt -r1 -S ./echoing-shell -- "$command" >printed
		printf %s "$command" | cmp - got
		fits printed
		run -1 grep $'\e' printed
		rm got
		perfmnt --print-spec -r1 -S ./echoing-shell -- "$command" | perfmnt run -
		printf %s "$command" | cmp - got
	done
}

@test "an error names the option, and starts nothing" {
	while IFS='|' read -r arguments words; do
		eval "run -2 perfmnt bench $arguments"
		[[ $output == "perfmnt: $words"* && $output != *"line "* ]]
	done <<-'EOF'
		|there is no command
		-r x true|--runs: "x" is not
		-r 3 -m 2 true|--min-runs: "min-iterations" cannot go with
		-m 5 -M 2 true|--max-runs: "max-iterations" is below
		-w 1 -w 2 true|--warmup: "warmup" is set by --warmup already
		true -w|--warmup takes N
		true -P a 1|--parameter-scan takes VAR MIN MAX
		-P a 3 1 true|--parameter-scan: 3 is above 1
		-P a 0.1 0.3 true|--parameter-scan: with decimals, give a step
		-P a 1 1e9 true|--parameter-scan: "1e9" is not a number
		-P a 1 999999999999 true|--parameter-scan: past the limit
		-P a 1 3 -D 0 true|--parameter-step-size: it must be above 0
		-L 'a b' 1 true|--parameter-list: "a b" cannot name a parameter
		-L a 1 -L a 2 true|--parameter-list: "a" is given twice
		-p a -p b true|--prepare is given 2 times
		-n a -n b true|--command-name is given 2 times
		--cpus 4000 true|--cpus: cpu 4000
		--timeout soon true|--timeout: "soon"
		--gate fast true|--gate: "fast" is not METRIC=LIMIT
		--gate wall=5% true true|--gate: 
		--output out true|--output: "out" is not pipe, null or inherit
		--style loud true|--style: "loud" is not one of auto,
		--export-json absent/x true|--export-json: cannot write absent/x
		--warmpu 1 true|unknown option --warmpu; did you mean --warmup?
		-Z true|unknown option -Z
		true ' '|command 2 is empty
	EOF
	[ ! -e "$PERFMNT_STORE" ]
}

@test "bench may be left out, unless the first argument is a bare word" {
	true=$(type -P true)
	perfmnt "$true" "$true" -r1
	perfmnt -Nir=1 false
	[ "$(perfmnt list | tail -n +2 | cut -f4 | xargs -d'\n')" = "$true false" ]
	run -2 perfmnt ls
	[[ $output == *'perfmnt bench ls' ]]
	run -1 perfmnt "$WORK/absent" "$true"
	[[ $output == *'was not found'* && ! -e absent ]]
	diff <(perfmnt help export) <(perfmnt export --help)
	(($(perfmnt help bench | wc -L) <= 80))
}

@test "a failure is the last line of brief, with the command's last words and a way out" {
	run -1 --separate-stderr perfmnt bench true 'echo no such table >&2; exit 3' --export-csv times.csv
	[[ $(tail -n 2 <<<"$output" | xargs) == *'failed: '*'exited with status 3: no such table'* ]]
	# shellcheck disable=SC2154 # set by run
	[[ $stderr == *'no such table'*'-i accepts'* && ! -e times.csv ]]
	perfmnt -r2 -i true 'exit 3' | grep '^! #2 exited with a status such as 3'
}

@test "brief agrees with the samples, and names a change as its verdict does" {
	perfmnt -r 5 -u millisecond -o r -n quick -n slow 'sleep 0.01' 'sleep 0.15' >printed
	mean=$(awk '$2 == "slow" && $5 == "wall_seconds" { sum += $6 } END { printf "%.1f", sum / 5 * 1000 }' \
		r/tables/samples.tsv)
	change=$(sed -nE "/^#2 slow: sleep 0.15/,\$s/^ +time +$mean ms .* ([0-9.]+x slower)\$/\1/p" printed)
	[[ $change && $(tail -n 1 printed) == "slow is $change than quick ("* ]]
}

@test "three long commands with many warnings fit one screen, and more get a row each" {
	long=$(seq -s' ' 100)
	perfmnt -r2 -i -s true -C false -c false -L unused 1 "sleep 9 & : a $long" "exit 1; : $long" \
		": $(printf '漢字%.0s' {1..60})" --gate wall_seconds=5% >printed || (($? != 2))
	fits printed
	grep -q '^! ' printed
	grep -qE '^More: [0-9]+ in warnings' printed

	perfmnt -r2 -P n 1 8 'true {n}' >printed
	fits printed
	[ "$(grep -cE '^#[1-8] +true [1-8] +[0-9.]+ [mu]s' printed)" = 8 ]
}

@test "a terminal gets colour, the estimate so far, and where the report is" {
	need script
	on_terminal "perfmnt -r 3 'sleep 0.1' 'sleep 0.05'" >seen
	grep -qE '\[#+\.*\] [0-9]/6.* [0-9.]+ m?s \| [0-9.]+ m?s' seen
	grep -qF $'\e[1m' seen
	grep -qF "$PERFMNT_STORE/1/report.html" seen

	NO_COLOR=1 on_terminal 'perfmnt show' >seen
	run -1 grep $'\e' seen
	on_terminal "perfmnt --style none -r1 'sleep 0.3'" | diff /dev/null -

	printf '%s\n' 'command = true' 'iterations = 2' >spec.ini
	on_terminal 'perfmnt run spec.ini -o a' | grep -F a/report.html
	on_terminal 'perfmnt run spec.ini -o b -v' | grep -F rss_peak_bytes
}

@test "a gate sets the exit status, and is the verdict" {
	run -0 --separate-stderr perfmnt -r 5 --gate wall_seconds=5% 'sleep 0.15' true
	[[ $(tail -n 2 <<<"$output") == *pass* ]]
	run -1 --separate-stderr perfmnt -r 5 --gate wall_seconds=5% true 'sleep 0.15'
	[[ $(tail -n 2 <<<"$output") == *fail* ]]
	run -3 perfmnt -r 1 --gate wall_seconds=5% true true
}

@test "with parameters, each command is compared with the first at the same values" {
	perfmnt -r2 -o r -L n 1,2 'true {n}' 'true again {n}'
	[ "$(awk '$3 == "wall_seconds" { print $1, $2 }' r/tables/compare.tsv | xargs)" = \
		'2,n=1 1,n=1 2,n=2 1,n=2' ]
	perfmnt -r1 -L n 1,2 true true --style none --export-csv - | cut -d, -f1,2 >names
	[ "$(sort -u names | grep -c '^"true (')" = 4 ]
}

@test "a suite names the workload that got slower, and ends with its mean" {
	perfmnt -r 5 -L n 1,2,3 -n old -n new 'true {n}' 'sleep 0.$(({n} == 2 ? 15 : 0))' >printed
	fits printed
	grep -E '^new \(n=2\) is [0-9.]+x slower than old \(n=2\)' printed
	[[ $(tail -n 2 printed) == *'geometric mean of 3: '* ]]
}

@test "a harness gets a row for each benchmark, in brief and in an export" {
	printf '%s\n' 'BenchmarkSort-2 100 2500000 ns/op' 'BenchmarkFind-2 100 40 ns/op' >old.txt
	sed s/2500000/7500000/ old.txt >new.txt
	perfmnt -r 3 --format go 'cat old.txt' 'cat new.txt' >printed
	fits printed
	grep -E '^ +[^ ]*Sort[^ ]* +2.50 ms +7.50 ms 3.00+x slower$' printed
	grep -E '^ +[^ ]*Find[^ ]* +40(.0)? ns +40(.0)? ns same$' printed
	perfmnt export | grep -E '^cat new.txt,0.0075,.*Sort'
}

@test "--same-output keeps the output that differs" {
	run -1 perfmnt -o r -r2 --build 'echo a >built' --same-output 'cat built' 'echo b'
	[ "$(sort r/iterations/*/stdout | xargs)" = 'a b' ]
}

@test "brief shows the metrics that were asked for, and no default event" {
	perfmnt -r2 --set 'metrics.score=score (\d+)' 'echo score 41' >printed
	[ "$(awk '/^   [a-zA-Z]/ { print $1 }' printed | xargs)" = 'time CPU memory score' ]
	need_user_perf
	perfmnt -r2 --events page-faults true | grep -E '^   page-faults'
}

@test "a duet shows CPU and own time, and exports no wall time that holds the partner's" {
	perfmnt --duet -r 5 -o r true 'sleep 0.02' >printed
	fits printed
	if grep -q 'own_seconds.*took turns' r/summary; then word="time"; else word=own; fi
	[ "$(awk '/^   [a-zA-Z]/ { print $1 }' printed | xargs)" = "CPU $word memory CPU $word memory" ]
	run -1 grep -w NA printed
	alone=$(awk '$2 == 2 && $4 == "alone" && $5 == "wall_seconds" { sum += $6; n++ }
		END { printf "%.9f", sum / n }' r/tables/samples.tsv)
	exported=$(perfmnt export r --metric wall_seconds | awk -F, 'NR == 3 { print $2 }')
	holds "($alone - $exported) ^ 2 < 1e-16"
}

@test "--why puts the first lines of why before the verdict, and in the file too" {
	need_user_perf
	perfmnt --why -r 3 --budget 1s -o r 'sleep 0.01' 'sleep 0.05' >printed
	fits printed
	cmp printed r/brief
	head -n 1 r/why | grep -F takes
	grep -qxF "$(head -n 1 r/why)" printed
}

@test "brief leaves out the warnings that are marked as details, whatever their words" {
	perfmnt -r 1 -o r -L tenancy 1 --keep-iterations 1 --output keep --output-limit 1KiB 'seq 9999' >printed
	grep -q '^! the parameter tenancy changes nothing' printed
	grep -q output-limit r/warnings
	run ! grep 'only the first' printed r/brief
}

@test "summary names the program that was found on PATH" {
	mkdir bin && cp /bin/true bin/sort
	PATH=$PWD/bin:$PATH perfmnt -r 1 -o r 'sort x'
	grep -qxF "  from PATH: $PWD/bin/sort" r/summary
}

@test "two runs whose commands changed places are not taken for one command that got slower" {
	perfmnt -r 2 -o a 'sleep 0.01' 'sleep 0.02'
	perfmnt -r 2 -o b 'sleep 0.02' 'sleep 0.01'
	run -0 perfmnt compare a b
	[[ ${lines[0]} == *"sleep 0.02 in b "*"sleep 0.01 in a"* ]]
	[[ $output == *"variant 1 differs: sleep 0.01 in a, sleep 0.02 in b"* ]]
}

@test "a gate that passed asks for no more rounds" {
	run -0 perfmnt -r 5 --gate 'wall_seconds=<1000s' --precision 0.001% 'true 1' 'true 2'
	[[ $output == *"gate passed"* && $output != *needed* ]]
}

@test "brief does not call the wall time of a duet's turns own time" {
	perfmnt --duet -r 5 -o r 'sleep 0.001' 'sleep 0.2' >printed
	if grep -q 'own_seconds.*took turns' r/summary; then word="time"; else word='own time'; fi
	[ "$(grep -cE "^ +$word +[0-9]" printed)" = 2 ]
}
