#!/usr/bin/env bats
# Threads, their names and roles, and what happens when they cannot all be seen.
# shellcheck disable=SC2034 # collectors.bash reads AS
load common
load collectors

check_names() {
	use_source "$1"
	cat >names.sh <<-'END'
		exec threads 'brief:a 1/2 [003] b:' "brief:$(printf 'two\nlines')" 'brief:ééééééééé' \
			'brief:C2 CompilerThread0' 'spin:C1 CompilerThread0' 'brief:GC Thread#0' 'brief:) x ('
	END
	measure out "$SOURCE" 'command = sh names.sh'
	# The seven, their main thread, and the shell that ran printf.
	[ "$(wc -l <out/tenancy)" = 9 ]
	for name in 'a 1/2 [003] b:' 'two\nlines' 'ééééééé�' 'C2 CompilerThre' ') x (' threads; do
		grep -F "us | $name" out/tenancy
	done
	# All of them have exited by the end.
	[ "$(field out/jit threads)" = 2 ]
	[ "$(field out/jit main_tid)" = "$(awk '$2 == "spin" { print $1 }' out/iterations/1/stdout)" ]
	holds "$(metric out jit_cpu_seconds) > 0.06 && $(metric out gc_cpu_seconds) > 0.004"

	measure out "$SOURCE" 'command = sh names.sh' 'jit-threads = ^é+' 'gc-threads = nothing'
	[ "$(field out/jit threads)" = 1 ]
	run ! metric out gc_cpu_seconds
}

@test "switch records keep awkward names, and give roles by the latest name" {
	check_names switch-records
}

@test "BPF keeps awkward names, and gives roles by the latest name" {
	check_names bpf
}

check_iterations() {
	use_source "$1"
	measure out "$SOURCE" 'iterations = 50' 'prepare = threads' "command = sh -c '/bin/true; :'"
	[ "$(awk -F'\t' 'NR > 1 && $6 > 0 { names[$1] = names[$1] " " $4 }
		END { for (i in names) print names[i] }' out/tables/threads.tsv | sort | uniq -c |
		xargs)" = '50 sh true' ]
	[ "$(awk '$5 == "page-faults" && $6 > 20 && $6 < 1000' out/tables/samples.tsv | wc -l)" = 50 ]
}

@test "with switch records, each iteration has its own threads and no hook's" {
	check_iterations switch-records
}

@test "with BPF, each iteration has its own threads and no hook's" {
	check_iterations bpf
}

check_escapes() {
	need_two_cpus
	need perl
	use_source "$1"
	measure out "$SOURCE" "cpus = $(last_cpu)" "command = taskset -c $(first_cpu) threads spin"
	grep 'left its CPUs' out/warnings

	cat >orphan.pl <<-'END'
		$SIG{CHLD} = 'IGNORE';
		exec qw(threads spin spin spin) unless fork;
		wait;
	END
	measure out "$SOURCE" 'command = perl orphan.pl'
	grep 'never waited for' out/warnings
	holds "$(metric out task-clock) > 0.17e9 && $(metric out cpu_seconds) < 0.1"

	measure out "$SOURCE" 'command = touch-memory 100'
	run ! grep -E 'left its CPUs|never waited for' out/warnings
}

@test "switch records notice a command that leaves its CPUs, or escapes wait" {
	check_escapes switch-records
}

@test "BPF notices a command that leaves its CPUs, or escapes wait" {
	check_escapes bpf
}

@test "a thread that calls exec is followed" {
	need_python threading
	use_source switch-records
	echo 'import os, threading
threading.Thread(target=lambda: os.execvp("threads", ["threads", "spin"])).start()
threading.Event().wait()' >exec.py
	measure out "$SOURCE" "command = $PYTHON exec.py"
	holds "$(thread out "$(cut -d ' ' -f 1 out/iterations/1/stdout)" cpu_ns) > 0.05e9"
	run ! grep 'left its CPUs' out/warnings
}

@test "lost switch records are counted, and no count of switches is made up" {
	use_source switch-records
	# The command stops its supervisor, the launcher's parent, until the ring has overflowed.
	cat >flood.sh <<-'END'
		supervisor=$(awk '/^PPid/ { print $2 }' /proc/$PPID/status)
		kill -STOP $supervisor
		ping-pong 40000
		kill -CONT $supervisor
	END
	measure out "$SOURCE" "cpus = $(last_cpu)" 'command = sh flood.sh'
	lost=$(sed -n 's/^iteration 1: \([0-9]*\) switch records were lost.*/\1/p' out/warnings)
	holds "$lost > 10000"
	run ! metric out context-switches
	[ "$(tail -n +2 out/tables/threads.tsv | cut -f 8 | sort -u)" = NA ]
}

@test "BPF gives the ids of its own pid namespace" {
	use_source bpf
	unshare --pid --fork --mount-proc true || skip "cannot make a pid namespace"
	AS=(unshare --pid --fork --mount-proc)
	measure out "$SOURCE" 'command = threads brief'
	read -r tid _ ns _ <out/iterations/1/stdout
	((tid < 100))
	near "$(thread out "$tid" cpu_ns)" "$ns" 0.03 2e6
}

@test "the best source that the run has the rights for is chosen, and a forced one must work" {
	use_source switch-records
	measure out 'command = true'
	[ "$(field out/info tenancy_source)" = switch-records ]
	run -1 measure out 'command = true' 'tenancy-source = bpf'
	grep -E 'CAP_BPF|built without BPF' out/error
	use_source bpf
	measure out 'command = true'
	[ "$(field out/info tenancy_source)" = bpf ]
}

@test "where perf events are forbidden, threads are polled and the rest is said to be missing" {
	AS=(unprivileged no-perf)
	measure out 'interval = 10ms' "command = threads 'spin:C2 CompilerThread0' sleep"
	[ "$(field out/info tenancy_source)" = proc ]
	holds "$(metric out jit_cpu_seconds) > 0.02 && $(metric out jit_cpu_seconds) < 0.065"
	holds "$(field out/rss bytes) > 0 && $(metric out cpu_seconds) > 0.06"
	[ "$(field out/jit preempted_seconds)" = NA ]
	run ! metric out task-clock
	run ! metric out context-switches
	grep 'task-clock.* cannot be counted: .*perf_event_paranoid' out/info
	grep 'page-faults.* cannot be counted' out/info
	grep 'polled in /proc' out/warnings
	measure out 'command = true'
	run -1 grep -v 'other work took' out/warnings
}

@test "whoever has the rights for BPF is told why it is not used" {
	use_source bpf
	# libbpf asks the kernel for its BTF through this file, or finds it in /boot.
	echo 'mount -t tmpfs none /sys/kernel/btf; mount -t tmpfs none /boot; exec "$@"' >without-btf
	AS=(unshare --mount sh without-btf)
	measure out 'command = true'
	[ "$(field out/info tenancy_source)" = switch-records ]
	grep '^BPF is not used.*BTF.*tenancy-source = switch-records' out/warnings
	AS=(unprivileged)
	measure out 'command = true'
	run ! grep 'BPF is not used' out/warnings out/info
}

check_time_namespace() {
	use_source "$1"
	need_root
	unshare --fork --time --monotonic 1 true || skip "cannot make a time namespace"
	AS=(unshare --fork --time --monotonic 100000)
	measure out "$SOURCE" 'command = threads spin'
	read -r tid _ ns _ <out/iterations/1/stdout
	read -r start cpu end < <(awk -v tid="$tid" '$2 == tid { print $4, $5, $6 }' out/tables/stays.tsv)
	near "$cpu" "$ns" 0.2
	holds "$end - $start > 0.9 * $cpu && $end <= 1.01e9 * $(metric out wall_seconds)"
}

@test "in a time namespace, BPF's stays lie within the iteration" {
	check_time_namespace bpf
}

@test "in a time namespace, the stays of switch records lie within the iteration" {
	check_time_namespace switch-records
}

@test "a JVM with no thread of a compiler's name is a warning" {
	measure out "command = threads 'brief:VM Thread' brief:unheard-of"
	grep 'a JVM ran, but .* no JIT time.*jit-threads' out/warnings
	measure out "command = threads 'brief:VM Thread' brief:unheard-of" 'jit-threads = unheard'
	run ! grep 'a JVM ran' out/warnings
}

@test "watching a running process costs perfmnt's own CPU time, if that shares its CPUs" {
	need_user_perf
	sleep 30 3>&- &
	STARTED+=("$!")
	AS=(/bin/bash -c 'TIMEFORMAT="%U %S"; { time "$@"; } 2>used' bash)
	measure out "attach = $!" 'duration = 1s' 'interval = 1ms' 'tenancy-source = switch-records'
	read -r user system <used
	near "$(metric out overhead_seconds)" "($user + $system)" 0.5 0.03
	holds "$(metric out overhead_seconds) > 0.005"
}

@test "a run states what watching cost, and warns when that is over 2%" {
	use_source switch-records
	is_warned() {
		measure out "cpus = $(last_cpu)" 'command = ping-pong 10000' || return
		grep 'watching cost about .*collect = none' out/warnings || out_of_tolerance
	}
	retry is_warned
	holds "$(metric out overhead_seconds) < $(metric out cpu_seconds)"
	need_two_cpus
	measure out 'command = threads spin'
	holds "$(metric out overhead_seconds) > 0"
	run ! grep 'watching cost' out/warnings
}

@test "without BPF, time at an exit that task-clock misses is noted" {
	use_source switch-records
	is_seen_or_warned_of() {
		measure out "$SOURCE" 'command = dd if=/dev/zero of=/dev/null bs=400M count=1' || return
		grep 'task-clock lack about' out/info ||
			roughly "$(metric out task-clock) > 0.94e9 * $(metric out cpu_seconds)"
	}
	retry is_seen_or_warned_of
}
