#!/usr/bin/env bats
# perfmnt flame, and its pictures in a browser.
# shellcheck disable=SC2154 # run sets $stderr

load common

setup() {
	enter_work_dir
	printf '%s\n' 'main;parse 100' 'main;solve;step_[j] 300' >a.folded
	printf '%s\n' 'main;solve;step_[j] 200' 'main;write_[k] 400' >b.folded
}

teardown() {
	leave_work_dir
}

@test "files and standard input are merged into one picture that needs no script" {
	perfmnt flame a.folded - <b.folded >all.svg
	grep -F '<svg class="jit' all.svg | grep -F 'x="10.000%"' | grep -F 'width="50.000%"' |
		grep -F '<title>step: 500 (50.00%)</title>'
	grep -F '<svg class="kernel' all.svg | grep -F '<title>write: 400 (40.00%)</title>'
}

@test "a file that is missing, empty or not folded is refused by name" {
	run -1 perfmnt flame a.folded nowhere
	[[ $output == *"cannot read nowhere: No such file"* ]]
	run -1 perfmnt flame --diff /dev/null a.folded
	[[ $output == *"no samples in /dev/null"* ]]
	echo 'main;oops 1,5' >>b.folded
	run -1 perfmnt flame a.folded b.folded
	[[ $output == "perfmnt: b.folded: line 3: \"1,5\" is not a count"* ]]
	run -1 perfmnt flame "$BUILD/perfmnt"
	[[ $output == *"binary data"* ]]
	run -1 perfmnt flame /dev/zero
	[[ $output == *"longer than the limit"* ]]
	run -1 perfmnt flame .
	[[ $output == *"is a directory"*"all.folded"* ]]
	run -2 perfmnt flame
}

@test "comments and stray lines are skipped, and fractions count" {
	printf '%s\n' '# interval: 100' 'Profiling started' 'main;parse 10.5' 'main;solve 31.5' >c.folded
	run -0 --separate-stderr perfmnt flame c.folded
	[[ $output == *'<title>parse: 10.5 (25.00%)</title>'* && $output == *'<title>all: 42 '* ]]
	[[ $stderr == 'perfmnt: warning: c.folded: skipped 1 line that is no stack, first line 2'* ]]
}

@test "two counts a line are a diff, like that of two files" {
	printf '%s\n' 'main;parse 100 0' 'main;solve;step_[j] 300 200' 'main;write_[k] 0 400' >both
	perfmnt flame --title x both | cmp - <(perfmnt flame --title x --diff a.folded b.folded)
	run -0 perfmnt flame --text both
	[ "${lines[1]}" = $'400\tnew\t400\t0\t400\t0\tkernel\twrite' ]
	run -1 perfmnt flame both a.folded
	[[ $output == *"both has two counts a line"* ]]
}

@test "stacks that perf folds keep its counts, and its unfolded text is refused" {
	need perf
	perf record -q -N -B -g -e cpu-clock -F 999 "$WORKLOADS/three-to-one" 100 ||
		skip "perf record does not work here"
	perf report --stdio --no-children -g folded,0,caller,count -s comm >callers
	awk '/^[0-9]+ / { count = $1; sub(/^[0-9]+ /, ""); print $0, count; next } /^#/' callers >stacks
	perfmnt flame --text stacks >top
	perf script >text
	[ "$(awk '$6 == "heavy" { print $4 }' top)" = "$(grep -c ' heavy+0x' text)" ]
	run -1 perfmnt flame text
	[[ $output == *"perf script must be folded first"* ]]
}

@test "zoom, search and the diff work in a browser, and names stay text" {
	need chromium chromedriver
	need_python selenium
	PYTHONPATH=$ROOT/tests/e2e "$PYTHON" -B "$ROOT/tests/e2e/flame-page.py"
}
