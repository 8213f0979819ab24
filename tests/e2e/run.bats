#!/usr/bin/env bats
# shellcheck disable=SC2016 # the dollar signs in specs are for the benchmark's shell
# `perfmnt run`: what a command is given, and how it is ended.

load common

setup() { enter_work_dir; }
teardown() { leave_work_dir; }

# samples DIR METRIC: its measured values, on one line.
samples() {
	awk -F'\t' -v metric="$2" '$4 == "measured" && $5 == metric { print $6 }' \
		"$1/tables/samples.tsv" | paste -sd' '
}

all_gone() {
	local pid
	[ -s "$1" ] || return
	while read -r pid; do
		[ ! -e "/proc/$pid" ] || { echo "process $pid survived" && return 1; }
	done <"$1"
}

@test "a command is pinned from before exec, and its wall time is the true one" {
	printf '%s\n' '#!/bin/sh' 'grep Cpus_allowed_list /proc/$$/status' 'sleep 0.1' >job
	chmod +x job
	start=$EPOCHREALTIME
	run_spec r 'command = ./job' "cpus = $(first_cpu)" 'iterations = 1' >printed
	holds "$(samples r wall_seconds) >= 0.1 && $(samples r wall_seconds) < $EPOCHREALTIME - $start"
	[ "$(cut -f2 r/iterations/1/stdout)" = "$(first_cpu)" ]
	[ "$(field r/info program)" = "$WORK/job" ]
	diff printed r/summary
}

@test "no signal mask, descriptor or raised limit of perfmnt's reaches the command" {
	printf '%s\n' 'iterations = 1' 'order = grouped' \
		'[variant signals]' 'command = grep -E "^Sig(Blk|Ign)" /proc/self/status' \
		'[variant descriptors]' 'command = ls /proc/self/fd' \
		'[variant limits]' 'command = ulimit -Sn; umask' >spec.ini
	(ulimit -Sn 500 && umask 027 && trap '' USR1 CHLD && exec perfmnt run spec.ini -o r 7</dev/null)
	[ "$(cut -f2 r/iterations/1/stdout | sort -u)" = 0000000000000000 ]
	[ "$(paste -sd' ' r/iterations/2/stdout)" = "0 1 2 3" ]
	[ "$(paste -sd' ' r/iterations/3/stdout)" = "500 0027" ]
	[ -z "$(find r -mindepth 1 \( -type f ! -perm 644 \) -o -mindepth 1 \( -type d ! -perm 755 \))" ]
}

@test "the environment is inherited, padded and never stored" {
	SECRET=hunter2 run_spec r 'command = [ "$SECRET" ] && echo "$A $PERFMNT_VARIANT $PERFMNT_ITERATION"; env | wc -c >&2' \
		'iterations = 6' '[env]' 'A = x ; y'
	[ "$(cat r/iterations/2/stdout)" = "x ; y default 2" ]
	[ "$(sort -u r/iterations/*/stderr | wc -l)" -gt 2 ]
	run ! grep -r hunter2 r
	SECRET=hunter2 run_spec clean 'command = env' 'clean-env = yes' 'iterations = 1'
	grep -q ^PATH= clean/iterations/1/stdout
	run ! grep SECRET clean/iterations/1/stdout
}

@test "dir, input and a 5,000-character command are used as written" {
	mkdir sub
	echo hello >sub/in
	long=$(printf '%05000d' 7)
	run_spec r "command = cat ; pwd ; echo $long" 'dir = sub' 'input = in' 'iterations = 2'
	[ "$(cat r/iterations/2/stdout)" = "hello"$'\n'"$WORK/sub"$'\n'"$long" ]
}

@test "each way to fail has its own error" {
	printf 'no interpreter\n' >bare-job
	chmod +x bare-job
	while IFS='|' read -r line other words; do
		rm -rf r
		run -1 run_spec r "$line" "$other"
		[ "$(cat r/state)" = failed ]
		grep -F -- "$words" r/error || { cat r/error && false; }
		[ -z "$(samples r wall_seconds)" ]
	done <<-'EOF'
		command = no-such-program||"no-such-program" was not found in PATH
		command = bare-job||write ./bare-job
		command = ./bare-job||a script needs a #! line
		command = "echo hello"||drop the quotes
		command = true|dir = absent|cannot enter
		command = true|input = absent|cannot read the input
		command = echo no table >&2; exit 3||exited with status 3: no table
		command = echo cause >&2; seq 500 >&2; exit 3||status 3: cause ... 498 | 499 | 500
		command = kill -SEGV $$||killed by SIGSEGV
		command = true|prepare = exit 4|prepare exited with status 4
		command = true|primary = jit_cpu_seconds|jit_cpu_seconds, was not measured
	EOF
}

@test "a timeout ends everything, even what called setsid and ignores SIGTERM" {
	run -1 run_spec r 'timeout = 0.5s' 'stop-timeout = 0.1s' \
		'command = trap "" TERM; setsid sleep 60 & echo $! >pids; echo $$ >>pids; exec sleep 60'
	grep -q 'timeout of 500 ms' r/error
	grep -q 'ignored SIGTERM for 100 ms and was killed' r/warnings
	all_gone pids
}

@test "a command that has other rights is waited for, and not said to have been killed" {
	need_root
	share_programs
	[[ ,$(findmnt -no OPTIONS -T .), != *,nosuid,* ]] || skip "$WORK is mounted nosuid"
	grep -q '^NoNewPrivs:.0' /proc/self/status || skip "set-id programs are turned off"
	# It becomes a user who has no other right.
	install -o 60002 -g "$OTHER_UID" -m 4750 "$(command -v setpriv)" become
	printf '%s\n' "command = ./become --reuid 60002 sh -c 'sleep 1.5; echo finished'" 'timeout = 0.5s' \
		'stop-timeout = 0.1s' >spec.ini
	run -1 as_user "$OTHER_UID" perfmnt run spec.ini -o r
	[ "$(cat r/iterations/1/stdout)" = finished ]
	grep 'timeout of 500 ms' r/error
	grep 'may not signal a process of the command' r/warnings
	run ! grep killed r/warnings
}

@test "what a command leaves running is ended, with a warning, and is not part of its time" {
	run_spec r 'command = setsid sleep 60 & echo $! >>pids' 'iterations = 3'
	all_gone pids
	grep -q 'left 1 process running' r/warnings
	holds "$(field r/results/default/wall_seconds max) < 30"
}

@test "SIGINT cancels and SIGTERM interrupts; both keep finished iterations and run cleanup" {
	for pair in INT:cancelled TERM:interrupted; do
		rm -rf r pids cleaned
		printf '%s\n' 'cleanup = touch cleaned' 'iterations = 5' \
			'command = [ $PERFMNT_ITERATION != 3 ] || { setsid sleep 60 & echo $! >pids; wait; }' >spec.ini
		perfmnt run spec.ini -o r 3>&- &
		eventually test -s pids
		kill "-${pair%:*}" $!
		wait $! && false
		[ "$(cat r/state)" = "${pair#*:}" ]
		grep -q "${pair#*:}.* after 2 of 5 iterations" r/error
		[ "$(field r/results/default/wall_seconds n)" = 2 ]
		[ -e cleaned ]
		all_gone pids
	done
}

@test "a killed launcher fails the run and leaves no process" {
	run -1 run_spec r 'command = setsid sleep 60 & echo $! >pids; kill -KILL $PPID; wait'
	grep -q 'launcher was killed' r/error
	all_gone pids
}

@test "on-failure = continue leaves failures out, and ok-exit accepts them" {
	run_spec r 'command = echo $PERFMNT_ITERATION; exit $((PERFMNT_ITERATION % 3))' 'ok-exit = 0, 1' \
		'on-failure = continue' 'iterations = 6' 'keep-iterations = 1'
	[ "$(field r/results/default/wall_seconds n)" = 4 ]
	[ "$(cat r/iterations/*/stdout | paste -sd' ')" = "1 2 5" ]
	grep -q '^iteration 2: .*status 2.*also in 5' r/warnings
	run -1 run_spec none 'command = false' 'on-failure = continue' 'iterations = 2'
	grep -q 'no iteration was measured' none/error
}

@test "output is cut at its limit, though patterns see all of it" {
	run_spec r 'command = echo score: 1; seq 500000; echo score: 2.5; echo t=1 t=2 >&2; printf "t=4 big 1,234"' \
		'output-limit = 1KiB' 'iterations = 1' '[metrics]' 'score = ^score: ([\d.]+)' \
		'sum.total = t=(\d+)' 'big = big (\S+)' 'absent = never (\d+)'
	[ "$(wc -c <r/iterations/1/stdout)" = 1024 ]
	[ "$(samples r score) $(samples r total)" = "2.5 7" ]
	[ -z "$(samples r big)$(samples r absent)" ]
	grep -q 'big was not measured.*"1,234"' r/warnings
	grep -q 'absent was not measured' r/warnings
	grep -q 'output-limit' r/warnings
}

@test "hooks run in order, and what setup starts lives until the run ends" {
	run_spec r 'setup = echo setup >>order; (while echo tick; do sleep 0.02; done) & echo $! >pids' \
		'cold = echo cold >>order' 'prepare = echo prepare >>order' \
		'command = kill -0 $(cat pids) && echo command >>order' \
		'conclude = echo conclude >>order; false' 'cleanup = echo cleanup >>order' \
		'publish = cat "$PERFMNT_RUN/state" >>order' 'iterations = 1'
	[ "$(paste -sd' ' order)" = "setup cold prepare command conclude prepare command conclude cleanup done" ]
	[ "$(awk -F'\t' '$5 == "wall_seconds" { print $4 }' r/tables/samples.tsv | paste -sd' ')" = "cold measured" ]
	grep -q 'conclude exited with status 1' r/warnings
	all_gone pids
	run -1 run_spec unpublished 'command = true' 'iterations = 1' 'publish = exit 9'
	[[ $output == *"publish exited with status 9"* ]]
	[ "$(cat unpublished/state)" = "done" ]
}

@test "files/ keeps plain copies, and only for kept iterations" {
	echo mine >original
	chmod 600 original
	run_spec r 'iterations = 3' 'keep-iterations = 1' \
		'command = [ -z "$(ls {files})" ] && ln original {files}/hard && ln -s /etc/passwd $PERFMNT_FILES/soft'
	echo changed >original
	[ "$(find r -path '*files*' ! -type d)" = r/iterations/1/files/hard ]
	[ "$(cat r/iterations/1/files/hard) $(stat -c %a r/iterations/1/files/hard original | paste -sd' ')" = "mine 644 600" ]
	grep -q '"soft" was dropped' r/warnings
	run -1 run_spec big 'command = head -c 2048 /dev/zero >{files}/f' 'files-limit = 1KiB'
	grep -q 'raise "files-limit"' big/error
}

@test "interleaved rounds hold every variant once, in an order that the seed repeats" {
	lines=('command = echo {v} >>order' 'iterations = 8' '[params]' 'v = 1..3')
	run_spec a "${lines[@]}"
	mv order first
	[ "$(paste - - - <first | awk '{ print $1 * $2 * $3 }' | sort -u)" = 6 ]
	[ "$(paste - - - <first | sort -u | wc -l)" -gt 1 ]
	run_spec b "seed = $(field a/info seed)" "${lines[@]}"
	diff first order
	rm order
	run_spec c 'order = grouped' 'warmup = 1' "${lines[@]}"
	[ "$(uniq -c order | awk '{ print $1, $2 }' | paste -sd,)" = "9 1,9 2,9 3" ]
}

@test "iterations = auto runs five rounds, and stops when the budget is spent" {
	run_spec r 'command = true {v}' 'budget = 1ns' '[params]' 'v = 1..2'
	[ "$(samples r wall_seconds | wc -w)" = 10 ]
	run_spec precise 'command = echo 7' 'primary = x' 'budget = 1h' '[metrics]' 'x = (7)'
	[ "$(samples precise x | wc -w)" = 10 ]
}

@test "setup and the start of a service do not use up the budget" {
	# A constant metric is precise after five rounds, and as many again follow if they fit.
	local spec=('command = echo 7' 'primary = x' 'budget = 1s' '[metrics]' 'x = (7)')
	run_spec hook 'setup = sleep 1.1' "${spec[@]}" 3>&- &
	run_spec service "${spec[@]}" '[service slow]' 'command = sleep 1.1; echo up; exec sleep 60' 'ready = up'
	wait $!
	[ "$(samples hook x | wc -w) $(samples service x | wc -w)" = "10 10" ]
}

@test "a run is named by the next number, and never overwrites another" {
	echo 'command = true' >spec.ini
	echo 'iterations = 1' >>spec.ini
	mkdir 7
	perfmnt run spec.ini
	[ "$(field 8/info name)" = 8 ]
	cmp spec.ini 8/spec.ini
	run -2 perfmnt run spec.ini -o8
	[[ $output == *"8 is not empty"* ]]
}

@test "check prints what would run, and a bad spec or bad usage exits with 2" {
	printf '%s\n' 'command = touch ran-{v} {port}' '[params]' 'v = a' 'v = b' 'unused = 1' >spec.ini
	run -0 perfmnt check spec.ini
	[[ $output == *"v=b"*"touch ran-b {port}"*"unused changes nothing"* ]]
	[ ! -e ran-a ]
	run -2 perfmnt check - <<<'iteratons = 1'
	[ "$output" = 'perfmnt: line 1: unknown key "iteratons"; did you mean "iterations"?' ]
	run -2 perfmnt chek
	run -2 perfmnt run
	run -0 perfmnt run --help
	run -0 perfmnt --version
}

@test "a metric that this kind of run never has is refused with the way out" {
	local server='command = a\n[server]\nready = up\n[run]'
	while IFS='|' read -r metric spec words; do
		for key in primary higher-is-better; do
			run -2 perfmnt check <(printf '%b\n' "$key = $metric" "$spec")
			[[ $output == *"line 1: this run has no metric \"$metric\"; "*"$words"* ]]
		done
	done <<-EOF
		rss_bytes|command = a|choose rss_peak_bytes
		rss_bytes|$server\ncollect = tenancy|memory in "collect"
		startup_seconds|command = a|a [server] section
		throughput_rps|$server|a [load] section
		requests|$server\n[load a]\ncommand = b|choose throughput_rps
		cpu_seconds|scope = system|choose one of "events"
		foreign_cpu_seconds|attach = 1|needs a command
		foreign_cpu_seconds|command = a\ncollect = none|"collect = none"
		task-clock|command = a\ncollect = memory|counters in "collect"
		gc_cpu_seconds|command = a\ncollect = counters|tenancy in "collect"
		jit_preempted_seconds|command = a\ntenancy-source = proc|"tenancy-source = proc"
		spike_f_seconds|command = a\n[spikes]\ntrace = t|spike_FUNCTION_percentile_seconds
	EOF
	run_spec r 'primary = rss_bytes' 'iterations = 1' 'command = echo up; exec sleep 60' '[server]' 'ready = up'
	perfmnt check - <<<$'primary = rss_bytes\nattach = 1'
	perfmnt check - <<<$'primary = requests\ncommand = a\n[metrics]\nrequests = (.)'
}

@test "a terminal gets a progress bar" {
	need script
	printf '%s\n' 'command = sleep 0.2' 'iterations = 3' >spec.ini
	TERM=xterm script -qec 'perfmnt run spec.ini -o r' typescript </dev/null
	grep -qE '\[#+\.+\] [12]/3' typescript
}

@test "among very short iterations, each gets its own output and a failure is the last to run" {
	run -1 run_spec r 'iterations = 200' 'keep-iterations = 150' \
		'command = echo $PERFMNT_ITERATION >>ran; echo n=$PERFMNT_ITERATION; [ $PERFMNT_ITERATION != 120 ]' \
		'[metrics]' 'n = n=(\d+)'
	[ "$(samples r n)" = "$(seq -s' ' 119)" ]
	[ "$(tail -n 1 ran)" = 120 ]
	[ "$(cat r/iterations/{1..120}/stdout)" = "$(seq -f 'n=%g' 120)" ]
	[ ! -e r/iterations/121 ]
	[ -z "$(find r -name '.*')" ]
}

@test "very short commands overlap with the writing of results, which lose no iteration" {
	need_two_cpus
	overlaps() {
		rm -rf r
		run_spec r 'command = true' 'iterations = 50' 'collect = none' >/dev/null || return
		grep -qx 'overlap yes' r/info || out_of_tolerance
	}
	retry overlaps
	[ "$(samples r wall_seconds | wc -w)" = 50 ]
	[ "$(field r/iterations/50/info iteration)" = 50 ]

	run_spec s 'command = sleep 0.01' 'iterations = 3'
	run -1 grep '^overlap' s/info
}
