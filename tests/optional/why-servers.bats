#!/usr/bin/env bats
# `why` for servers under wrk, in C and in Java, for a command against itself, and past its limit.
# About 5 minutes.
# shellcheck disable=SC2030,SC2031 # each test has a STARTED of its own
load ../e2e/common
load ../e2e/why

BLOCKED='wall - cpu - runqueue'
export DEADLINE=300

# serves SERVER STATE REGEX CLOCK CAUSE...: against the same server with nothing planted.
serves() {
	ROUNDS=${ROUNDS:-5} explain_pair "$1 none 0" "$1 ${*:5}" '[server]' 'ready = ready' '[load wrk]' \
		"command = wrk -t1 -c${CONNECTIONS:-1} -d1s http://127.0.0.1:{port}/" \
		"delay = ${DELAY:-200ms}" &&
		first_cause "$2" "$3" "$(clock new "$4")"
}

in_c() {
	need_bpf
	need wrk
	retry serves 'planted serve {port}' "$@"
}

# The methods are compiled at once and not inlined, so that they have names after a brief warm-up.
JAVA_OPTIONS='-Xbatch -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:CompileThresholdScaling=0.05'
JAVA_OPTIONS+=' -XX:CompileCommand=quiet -XX:CompileCommand=dontinline,Planted::*'

in_java() {
	need_bpf
	need wrk javac
	javac -d . "$DATA/why/Planted.java"
	retry serves "java $JAVA_OPTIONS -cp . Planted {port}" "$@"
}

@test "C: a hot function" { in_c running ' hot_function ' cpu hot 5; }
@test "C: a sleep" { CONNECTIONS=3 in_c sleep 'usleep < take_a_nap' "$BLOCKED" sleep 5; }

@test "C: a slow back end" {
	start_backend 5
	CONNECTIONS=3 in_c network 'read < ask_backend' "$BLOCKED" backend 0 "$BACKEND"
}

@test "Java: a hot function" { in_java running 'Planted.hotFunction' cpu hot 5; }
@test "Java: system calls" { in_java running '\[kernel\] .* < Planted.callSystem' cpu syscalls 10; }
@test "Java: GC" { in_java running '\[GC\]' cpu gc 0; }
@test "Java: a sleep" { CONNECTIONS=3 in_java sleep 'sleep < Planted.takeANap' "$BLOCKED" sleep 10; }
@test "Java: a lock" { CONNECTIONS=6 in_java lock ' < Planted.awaitLock' 'wall - runqueue' lock 5; }

@test "Java: page faults" {
	grep -qv '\[never\]' /sys/kernel/mm/transparent_hugepage/enabled || skip "there are no huge pages"
	GLIBC_TUNABLES=glibc.malloc.hugetlb=1 in_java running '\[page faults\] .*(touchPages|Unsafe)' cpu faults 10
}

@test "Java: a busy neighbour" {
	need_bpf
	need wrk javac
	javac -d . "$DATA/why/Planted.java"
	taskset -c "$(last_cpu)" setsid planted hot 250000 3>&- &
	STARTED+=("$!")
	is_found() {
		explain "cpus = $(last_cpu)" "command = java $JAVA_OPTIONS -cp . Planted {port} neighbour 20" '[why]' 'iterations = 5' \
			'[server]' 'ready = ready' '[load wrk]' 'command = wrk -t1 -c1 -d1s http://127.0.0.1:{port}/' 'delay = 200ms' \
			'[variant old]' "prepare = kill -STOP ${STARTED[*]}" 'env.CLOCKS = old.clocks' \
			'[variant new]' "prepare = kill -CONT ${STARTED[*]}" 'env.CLOCKS = new.clocks' &&
			first_cause runqueue 'behind other programs' "($(clock new runqueue) - $(clock old runqueue))"
	}
	retry is_found
}

@test "Java: fsync" {
	need_disk
	in_java disk 'sync < Planted.saveIndex' "$BLOCKED" fsync 10 index
}

@test "Java: a slow back end" {
	start_backend 10
	CONNECTIONS=3 in_java network ' < Planted.askBackend' "$BLOCKED" backend 0 "$BACKEND"
}

@test "Java: a pipe" {
	mkfifo fifo
	bash -c 'trap "" PIPE; while :; do while sleep 0.02 && echo; do :; done >fifo; done' >/dev/null 2>&1 3>&- &
	STARTED+=("$!")
	# The pipe fills while no request reads it, so there is no pause between the pulses.
	DELAY=0 in_java pipe ' < Planted.readPipe' "$BLOCKED" pipe 0 fifo
}

@test "Java: a slow child" { in_java sleep '^sleep +nanosleep' 0.05 child 50; }

@test "a command against itself names no cause in 19 of 20 trials" {
	need_bpf
	local named=0
	seq 100000 >numbers
	for _ in {1..20}; do
		explain '[why]' '[variant a]' 'command = sort -r numbers | gzip -1' '[variant b]' 'command = sort -r numbers | gzip -1'
		sed '/^$/q' out/why | grep -q ' to .*)$' && named=$((named + 1))
	done
	echo "# $named of 20 named a cause" >&3
	((named <= 1))
}

@test "past the limit on switches, why says how much is unexplained" {
	need_bpf
	explain 'command = ping-pong 2000000' '[why]' 'iterations = 1'
	grep 'of which .*% is unexplained:$' out/why
	# Three of its four million switches fit, though not at an even pace.
	near "$(part default unexplained) / $(part default '.*')" 0.25 0.6
}
