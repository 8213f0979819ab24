#!/usr/bin/env bats
# perfmnt flame, and its pictures in a browser.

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
	echo 'main;oops' >>b.folded
	run -1 perfmnt flame a.folded b.folded
	[[ $output == "perfmnt: b.folded: line 3: no whole count"* ]]
	run -1 perfmnt flame "$BUILD/perfmnt"
	[[ $output == *"binary data"* ]]
	run -1 perfmnt flame /dev/zero
	[[ $output == *"longer than the limit"* ]]
	run -1 perfmnt flame .
	[[ $output == *"is a directory"*"all.folded"* ]]
	run -2 perfmnt flame
}

@test "zoom, search and the diff work in a browser, and names stay text" {
	need chromium chromedriver
	need_python selenium
	PYTHONPATH=$ROOT/tests/e2e "$PYTHON" -B "$ROOT/tests/e2e/flame-page.py"
}
