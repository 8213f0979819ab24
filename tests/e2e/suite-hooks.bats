#!/usr/bin/env bats
# shellcheck disable=SC2016 # the dollar signs in specs are for the benchmark's shell
# `build`, `check` and `same-output`; the choice of shell; and what a run says that it ran.

load common

setup() { enter_work_dir; }
teardown() { leave_work_dir; }

@test "each distinct build runs once, first, on every CPU, outside the budget, and rounds still take turns" {
	run_spec r 'build = sleep 0.3; echo "build {cc} $(nproc)" >>events' 'budget = 0.3s' 'precision = 0.001%' \
		'command = echo "run {cc} {size}" >>events' '[params]' 'cc = a' 'cc = b' 'size = 1..2'
	[ "$(head -n 2 events | paste -sd,)" = "build a $(nproc),build b $(nproc)" ]
	[ "$(grep -c build events)" = 2 ]
	[ "$(sed -n 3,6p events | sort | paste -sd,)" = "run a 1,run a 2,run b 1,run b 2" ]
	[ "$(grep -c 'run a 1' events)" -ge 5 ]
	[ "$(field r/info order)" = interleaved ]
}

@test "a failed build fails the run with its last words, or leaves out the variants that need it" {
	spec=('build = test {v} != 2 || { echo no rule for it >&2; exit 2; }' 'command = echo {v} {w} >>ran'
		'iterations = 1' '[params]' 'v = 1..2' 'w = 1..2')
	run -1 run_spec r "${spec[@]}"
	[ "$(cat r/error)" = "v=2,w=1: build exited with status 2: no rule for it" ]
	[ ! -e ran ]

	run_spec s 'on-failure = continue' "${spec[@]}"
	[ "$(sort ran | paste -sd,)" = "1 1,1 2" ]
	grep -q 'no rule for it.*left out' s/warnings
}

@test "check sees all the output, also what is not kept, and fails the iteration" {
	run_spec r 'command = seq 400000' 'output = discard' 'iterations = 2' \
		'check = seq 400000 | cmp - "$PERFMNT_STDOUT" && echo ok >>checked'
	[ "$(wc -l <checked)" = 2 ]
	[ -z "$(find r -name '.*')" ]

	run -1 run_spec s 'command = echo $PERFMNT_ITERATION' 'check = grep -qx 1 "$PERFMNT_STDOUT"'
	[ "$(cat s/error)" = "iteration 2: check exited with status 1" ]

	run -1 run_spec t 'command = seq 1000' 'check = true' 'files-limit = 1kB'
	grep -q 'past the limit.*files-limit' t/error
}

@test "same-output names the variant and the line that differ, past what is kept" {
	run_spec r 'same-output = yes' 'iterations = 2' '[variant a]' 'command = seq 3' \
		'[variant b]' 'command = printf "1\n2\n3\n"'

	run -1 run_spec s 'same-output = yes' 'on-failure = continue' 'warmup = 1' '[variant a]' \
		'command = seq 300000' '[variant b]' 'command = seq 300001'
	grep -q '^iteration 2 (b): its output differs from that of a, from line 300001 on' s/error

	run -1 run_spec t 'same-output = yes' 'command = echo $PERFMNT_ITERATION'
	grep -q 'differs from its own first, from line 1 on' t/error
}

@test "a named shell runs the command and the hooks, with its options" {
	run_spec r 'shell = bash -O extglob' 'command = echo {1..3} $BASHOPTS' 'prepare = echo {a..c} >hook' 'iterations = 1'
	grep -q '^1 2 3 .*extglob' r/iterations/1/stdout
	[ "$(cat hook)" = "a b c" ]

	run -2 run_spec s 'shell = bsah' 'command = true'
	[[ $output == *'"bsah" is not one of auto, yes, no, nor a shell in PATH'* ]]
}

@test "env-prepend finds each variant's build, and info has its path, hash and commit" {
	need git
	mkdir old new
	for build in old new; do
		printf '#!/bin/sh\necho %s | tr a-z A-Z\n' "$build" >"$build/sort"
		chmod +x "$build/sort"
	done
	git init -q .
	git -c user.name=test -c user.email=test@localhost commit -q --allow-empty -m first
	run_spec r 'command = sort' 'env-prepend.PATH = old' 'label.why = a  "b" $c' 'iterations = 1' 'order = grouped' \
		'[variant a]' '[variant b]' 'env-prepend.PATH = new' 'command = sort | cat'
	[ "$(cat r/iterations/{1,2}/stdout | paste -sd,)" = OLD,NEW ]
	[ "$(field r/info program)" = "$PWD/old/sort" ]
	[ "$(field r/info program_in_shell.2)" = "$PWD/new/sort" ]
	printf '%s\n' "$(field r/info program_sha256)  old/sort" "$(field r/info program_sha256.2)  new/sort" | sha256sum -c
	[ "$(field r/info commit)" = "$(git rev-parse HEAD)" ]
	[ "$(field r/info label.why)" = 'a  "b" $c' ]
}

@test "on a terminal, hooks can prompt, and perfmnt gets the terminal back" {
	need script
	printf '%s\n' 'prepare = stty -echo </dev/tty; read -r word </dev/tty; stty echo </dev/tty; echo $word >>typed' \
		'command = true' 'iterations = 2' >spec.ini
	printf 'one\ntwo\nthree\n' | timeout 30 script -qec 'perfmnt run spec.ini -o r; read -r word; echo $word >>typed' /dev/null
	[ "$(cat r/state)" = "done" ]
	[ "$(paste -sd, typed)" = one,two,three ]
}

@test "a short command that shares its CPU with a busy program gets a warning" {
	timeout 60 taskset -c "$(last_cpu)" sh -c 'while :; do :; done' 3>&- &
	busy=$!
	status=0
	run_spec r 'command = awk "BEGIN { for (i = 0; i < 3e5; i++) n += i }"' "cpus = $(last_cpu)" 'iterations = 40' || status=$?
	run_spec s "command = $WORKLOADS/arithmetic 3" "cpus = $(last_cpu)" 'iterations = 150' 'tenancy-source = proc' || status=$?
	kill "$busy"
	[ "$status" = 0 ]
	grep 'other work took' r/warnings
	grep 'other work took' s/warnings
}
