#!/usr/bin/env bats
# `why` for commands, with BPF: each planted cause is found, at the size that its own clock gives.
# Functions are called through `retry`, and why.bash reads AS and STARTED.
# shellcheck disable=SC2030,SC2031,SC2034,SC2317
load common
load why

BLOCKED='wall - cpu - runqueue'

@test "a hot function, system calls and page faults are told apart" {
	need_bpf
	retry finds running ' hot_function ' cpu hot 30
	adds_up
	retry finds running '\[kernel\] read < call_system' cpu syscalls 30
	grep -qv '\[never\]' /sys/kernel/mm/transparent_hugepage/enabled || skip "there are no huge pages"
	retry finds running '\[page faults\] touch_pages' cpu faults 30
}

@test "a sleep is found, and a thread that sleeps beside the work is not blamed" {
	need_bpf
	retry finds sleep 'usleep < take_a_nap' "$BLOCKED" sleep 40
	# Only if it was preempted with the lock in its hand does anyone wait for that thread.
	holds "$(part old sleep) < 0.001"
}

@test "a lock's holder is blamed, and so is a slow child" {
	need_bpf
	retry finds sleep 'usleep < hold_lock' 0.04 lock 40
	retry finds sleep 'usleep < child_work' 0.04 child 40
	adds_up
}

@test "a slow back end over loopback is found" {
	need_bpf
	start_backend 40
	retry finds network 'read < ask_backend' "$BLOCKED" backend 0 "$BACKEND"
}

@test "a pipe that another program writes to is found" {
	need_bpf
	mkfifo fifo
	# Opening it waits for the command.
	bash -c 'trap "" PIPE; while :; do { sleep 0.04 && echo; } >fifo; sleep 0.01; done' >/dev/null 2>&1 3>&- &
	STARTED+=("$!")
	retry finds pipe 'read < read_pipe' "$BLOCKED" pipe 0 fifo
}

@test "a busy neighbour is found" {
	need_bpf
	# A scheduler may share a CPU among sessions, and not among threads.
	for _ in 1 2 3; do
		taskset -c "$(last_cpu)" setsid planted hot 60000 3>&- &
		STARTED+=("$!")
	done
	is_found() {
		explain "cpus = $(last_cpu)" 'command = planted none 40' '[why]' 'iterations = 6' \
			'[variant old]' "prepare = kill -STOP ${STARTED[*]}" 'env.CLOCKS = old.clocks' \
			'[variant new]' "prepare = kill -CONT ${STARTED[*]}" 'env.CLOCKS = new.clocks' &&
			first_cause runqueue 'behind other programs' "($(clock new runqueue) - $(clock old runqueue))"
	}
	retry is_found
}

@test "the path of a pipeline and of make -j goes through the slowest program" {
	need_bpf
	need make
	cp bin/planted bin/slow
	is_blamed() {
		explain "command = $1" '[why]' 'iterations = 3' && adds_up &&
			near "$(part default sleep '^slow .*take_a_nap')" 0.2 0.05
	}
	retry is_blamed 'planted sleep 5 | (cat; slow sleep 200) | cat'
	printf '%s\n' 'all: a b c' 'a b:; planted none 1' 'c:; slow sleep 200' >Makefile
	is_blamed_by_make() {
		explain 'command = make -j3' '[why]' 'iterations = 3' && adds_up &&
			roughly "$(part default 'sleep|running|runqueue' '^(slow|planted) ') > 0.2"
	}
	retry is_blamed_by_make
	holds "$(part default 'child|other' '^make ') < 0.004"
}

@test "a sleep in the background counts whole if it is waited for, and not if it is killed" {
	need_bpf
	sleeps() {
		explain "command = $1" '[why]' 'iterations = 2' && adds_up &&
			near "$(part default sleep "^$2 ")" "$3" 0.05
	}
	retry sleeps 'sleep 0.5 & planted sleep 100; wait' sleep 0.5
	retry sleeps 'sleep 9 & planted sleep 200; kill $!; wait' planted 0.2
}

@test "the path of a JVM adds up, and leads to its sleep" {
	need_bpf
	need javac
	javac -d . "$DATA/why/Planted.java"
	is_found() {
		explain 'command = java -Xshare:auto -cp . Planted 0 sleep 300' '[why]' 'iterations = 1' && adds_up &&
			near "$(part default sleep 'Sleep|sleep')" 0.3 0.05
	}
	retry is_found
	# Its own threads wake on timers all the time, and none of that is on the path.
	holds "$(part default 'sleep|lock') < 0.36"
}

@test "explained iterations come after the measured ones, and repeat a brief command" {
	need_bpf
	run_spec out 'command = planted none 20' 'iterations = 3' '[why]' 'budget = 20s'
	cat out/why
	[ "$(cut -f 4 out/tables/iterations.tsv | uniq | xargs)" = 'kind measured explained' ]
	[ "$(field out/results/default/wall_seconds n)" = 3 ]
	# A second of the command in all, and not a round more.
	awk -F'\t' '$4 == "explained" && $5 == "wall_seconds" { before = sum; sum += $6; n++ }
		END { exit !(sum >= 1 && (before < 1 || n == 5)) }' out/tables/samples.tsv
	grep -q '^The command takes .*:$' out/why
}

@test "without BPF, the states, the hot function and sampled reasons remain, and it says what is missing" {
	need_user_perf
	AS=(unprivileged)
	retry finds running ' hot_function ' cpu hot 30
	grep '^Without BPF, .* it needs root' out/why
	adds_up
	# Such a wait includes the time to get a CPU afterwards.
	retry finds sleep 'usleep < take_a_nap' 'wall - cpu' sleep 100
	retry finds sleep 'usleep < child_work' 'wall - cpu' child 100
}

@test "a server is explained by request, without its idle workers" {
	need_bpf
	need wrk
	is_found() {
		ROUNDS=2 explain '[server]' 'ready = ready' '[load wrk]' 'command = wrk -t1 -c2 -d1s http://127.0.0.1:{port}/' \
			'[why]' 'iterations = 2' \
			'[variant new]' 'command = planted serve {port} sleep 10' 'env.CLOCKS = new.clocks' &&
			near "$(part new sleep take_a_nap)" "$(clock new "$BLOCKED")" 0.15
	}
	retry is_found
	grep -q '^new takes .* a request' out/why
	# Ten workers, a listener, a timer and the main thread wait all the time.
	holds "$(part new 'sleep|lock|network|other') < 1.1 * $(part new sleep take_a_nap)"
}

@test "[why] is refused where it has nothing to go by" {
	run -2 perfmnt check - <<<$'attach = 1\nduration = 1s\n[why]'
	[[ $output == *'[why] needs a command'* ]]
	run -2 perfmnt check - <<<$'command = true\n[server]\nready = x\n[why]'
	[[ $output == *'add a [load] section'* ]]
}

@test "perfmnt why compares commands, and brief and Markdown have its first lines" {
	need_user_perf
	perfmnt why --runs 5 --set why.iterations=6 -n quick 'planted sleep 1' -n slow 'planted sleep 200' >said
	cat said
	head -n 2 said | tr '\n' ' ' | grep -E '^slow takes .* more than quick .* sleep +planted +usleep < take_a_nap'
	# These are made anew from the tables.
	perfmnt why | diff said -
	perfmnt show last why | diff said -
	perfmnt show last brief | grep -F "$(head -n 1 said)"
	perfmnt compare last --markdown | grep -Fx "    $(head -n 1 said)"

	perfmnt bench --runs 1 true
	run -2 perfmnt why last
	[[ $output == *'has no explained iterations'* ]]
	run -2 perfmnt why no-such-run
}

@test "an off-cpu profile has each thread's blocked time, in microseconds" {
	need_bpf
	is_drawn() {
		rm -rf out new.clocks
		run_spec out 'command = env CLOCKS=new.clocks planted sleep 100' 'iterations = 0' \
			'[profile]' 'event = off-cpu' || return
		near "$(awk '/;main;.*take_a_nap;.*usleep;.*\[sleep\]_\[k\] / { print $NF / 1e6 }' \
			out/profiles/default/all.folded)" "$(clock new "$BLOCKED")" 0.05
	}
	retry is_drawn
	grep ';doze;.*usleep;' out/profiles/default/all.folded
	grep -q 'off-cpu microseconds' out/profiles/default/all.svg
	run ! grep profile: out/warnings
	run -2 perfmnt check - <<<$'command = true\n[profile]\nevent = off-cpu\nfrequency = 9'
	[[ $output == *'does not apply to off-cpu'* ]]
}
