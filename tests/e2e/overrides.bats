#!/usr/bin/env bats
# shellcheck disable=SC1003 # a command that ends in a backslash is meant
# Quoted values, --set, and the keys that say how often a command runs and where its output goes.
# shellcheck disable=SC2016 # specs hold shell commands
load common
load mount

setup() {
	enter_work_dir
}

teardown() {
	stop_mount && leave_work_dir
}

@test "a quoted value holds any text, and only parameters are replaced in it" {
	run_spec r 'iterations = 1' \
		'command := "printf \"%s|\" \"{v}\" '"'"'{host} {port}\t${v}\\'"'"'\necho \xff "' \
		'[params]' 'v := " 1..3 {v}"'
	printf ' 1..3 {v}|{host} {port}\t$ 1..3 {v}\\|\xff\n' | cmp - r/iterations/1/stdout

	run_spec plain 'iterations = 1' 'command = printenv A: B' '[env]' 'A:="x"' 'B = "\n"'
	[ "$(cat plain/iterations/1/stdout)" = $'"x"\n"\\n"' ]

	for value in a '"a' '"a"b"' '"a" # b' ''; do
		run -2 perfmnt check - <<<"command := $value"
		[[ $output == *'line 1: after ":=" comes one text in double quotes'* ]]
	done
	for value in '"\d"' '"\x00"' '"\x4"' "\"a\\\\\\ "$'\n'; do
		run -2 perfmnt check - <<<"command := $value"
		[[ $output == *'line 1: '* ]]
	done
}

@test "--set replaces a line that would be refused, and the run records what was used" {
	printf '%s\n' '# A comment' "command = echo \$A {n} \\" '    end' 'CPUs = 4000' 'iterations = 9' \
		'[env]' 'A = old' '[params]' 'n = 1..3' '[variant v1.2]' 'timeout = 1ns' '[variant w]' >spec.ini
	perfmnt run spec.ini -o r --set cpus=all --set iterations=5 --set iterations=1 --set env.A=$'a\\' \
		--set params.n=7 --set params.n=8 --set timeout=none --set variant.v1.2.env.A=own
	[ "$(cat r/iterations/*/stdout | sort | xargs -d'\n')" = 'a\ 7 end a\ 8 end own 7 end own 8 end' ]
	perfmnt run r/spec.ini -o again
	diff <(cat r/iterations/*/stdout | sort) <(cat again/iterations/*/stdout | sort)
}

@test "with --set, an error names the option or the line of the file" {
	printf '%s\n' '' '# A comment' 'command = true' '' 'warmup = many' >spec.ini
	run -2 perfmnt check spec.ini --set iterations=1
	[[ $output == 'perfmnt: spec.ini: line 5: warmup: "many" '* ]]
	while IFS='|' read -r set words; do
		run -2 perfmnt check spec.ini --set warmup=1 --set "$set"
		[[ $output == "perfmnt: --set$words"* ]]
	done <<-'EOF'
		iterations=x| iterations: "x" is not
		iteratons=1| iteratons: unknown key "iteratons"; did you mean "iterations"?
		iterations|: "iterations" is not KEY=VALUE
		variant.a.cpus=0| variant.a.cpus: write variant.NAME.KEY
		load.a.command=b| load.a.command: [load] needs a [server]
		profile.unwind=x| profile.unwind: "x" is not one of
	EOF
}

@test "min-iterations and max-iterations bound iterations = auto" {
	run_spec least 'command = true' 'budget = 0' 'min-iterations = 8'
	[ "$(field least/results/default/wall_seconds n)" = 8 ]
	run_spec most 'command = true' 'precision = 0.0001%' 'budget = 1h' 'max-iterations = 3'
	[ "$(field most/results/default/wall_seconds n)" = 3 ]
	run -2 run_spec r 'command = true' 'iterations = 3' 'min-iterations = 2'
	run -2 run_spec r 'command = true' 'max-iterations = 3' 'min-iterations = 4'
}

@test "output goes to a pipe, to a file, or to perfmnt's own" {
	run_spec r 'iterations = 2' 'command = sh -c "readlink /proc/$$/fd/1 | tee -a {to}.log"' \
		'shell = no' '[variant pipe]' 'param.to = pipe' 'output = pipe' \
		'[variant file]' 'param.to = file' 'output-file = {to}.txt' \
		'[variant own]' 'param.to = own' 'output = inherit' 'prepare = echo hook' >printed
	grep -q '^pipe:' pipe.log
	[ "$(cat file.txt)" = "$WORK/file.txt" ]
	[ "$(grep -cxE "hook|$WORK/printed" printed)" = 4 ]
	[ -z "$(find r -name stdout -size +0)" ]

	run -1 run_spec failed 'output = pipe' 'command = echo last words; false'
	[[ $output == *'exited with status 1: last words'* ]]
	run -2 run_spec unread 'output-file = f' 'command = true' 'check = true'
	[[ $output == *'has to read'* ]]
}

@test "a mount reads quoted values, and has no output to inherit" {
	start_mount
	mount_run 'iterations = 1' 'command := "echo a\necho {files}"'
	[ "$(cat "$RUN/iterations/1/stdout")" = $'a\n{files}' ]
	printf 'command = true\noutput = inherit\n' >"$MNT/ctl" || true
	grep -q 'no output to inherit' "$MNT/last/error"
}
