#!/usr/bin/env bats
# [profile] on native programs.
# shellcheck disable=SC2016

load common
load profile

setup_file() {
	need cc
	export PROGRAMS=$BATS_FILE_TMPDIR
	local flags=(-O2 -fno-ipa-cp -fno-ipa-sra -w "$ROOT/tests/workloads/three-to-one.c")
	cc "${flags[@]}" -fno-omit-frame-pointer -o "$PROGRAMS/with-fp"
	cc "${flags[@]}" -fomit-frame-pointer -no-pie -o "$PROGRAMS/without-fp"
}

setup() {
	need_sampling
	enter_work_dir
	cp "$PROGRAMS"/with* .
}

teardown() {
	stop_started
	leave_work_dir
}

# The profile has one sample for each millisecond of CPU time, give or take a virtual machine.
is_about_ms() {
	roughly "$(samples "${2:-.}") > 0.7 * $1 && $(samples "${2:-.}") < 1.45 * $1"
}

unwind_as_plain_user() {
	local stack='^without-fp;_start;.*;main;descend;descend;descend;work'
	rm -rf run
	printf '%s\n' 'command = ./without-fp 500 3' 'iterations = 0' '[profile]' 'frequency = 999' \
		'unwind = dwarf' | unprivileged perfmnt run - -o run &&
		three_to_one "$stack;heavy$" "$stack;light$" &&
		is_about_ms "$(field run/iterations/1/stdout heavy_ms)" ';heavy'
}

@test "without frame pointers, DWARF unwinding gives whole stacks at 3:1, as a plain user" {
	share_programs
	retry unwind_as_plain_user
	never_warns 'lack their callers'
	[ "$(id -u)" != 0 ] || [ "$(cat /proc/sys/kernel/perf_event_paranoid)" -lt 2 ] ||
		warns 'time in the kernel is left out'
}

@test "DWARF unwinding passes through a signal handler, on another thread" {
	cc -O2 -pthread -o signalled -x c - <<-END
		#include <pthread.h>
		#include <signal.h>
		#include <time.h>
		static void handler(int number) { while (clock() < CLOCKS_PER_SEC / 10); }
		static void *worker(void *data) { raise(SIGUSR1); return 0; }
		int main(void) {
			pthread_t thread;
			signal(SIGUSR1, handler);
			pthread_create(&thread, 0, worker, 0);
			return pthread_join(thread, 0);
		}
	END
	profile ./signalled 'frequency = 999' 'unwind = dwarf'
	holds "$(samples ';worker;.*;handler(;|$)') > 0.7 * $(samples .)"
}

@test "the top functions and their shares match perf report's" {
	need perf
	perf record -q -N -o probe.data true || skip "perf record does not work here"
	perf record -q -N -e cpu-clock -F 999 -o perf.data ./with-fp 500
	perf report -i perf.data --stdio -q --sort symbol | awk 'NR <= 2 { print $1 + 0, $3 }' >theirs
	profile './with-fp 500' 'frequency = 999'
	awk -F '\t' 'NR == 2 || NR == 3 { print $1, $6 }' "$PROFILE/top" >ours
	[ "$(cut -d ' ' -f 2 ours)" = "$(cut -d ' ' -f 2 theirs)" ]
	holds "($(awk 'NR == 1 { print $1 }' ours) - $(awk 'NR == 1 { print $1 }' theirs))^2 < 12^2"
	three_to_one ';main;descend;work;heavy$' ';main;descend;work;light$'
	never_warns 'lack their callers'
}

@test "missing frame pointers, and stacks that are too deep, are warnings" {
	profile './without-fp 100' 'frequency = 999'
	warns 'lack their callers: frame pointers are missing; set .unwind = dwarf'
	for unwind in fp dwarf; do
		profile './with-fp 100 3000' 'frequency = 999' "unwind = $unwind"
		warns 'are too deep'
		holds "$(samples '^with-fp;\[truncated\];descend;.*;heavy$') > 20"
	done
}

@test "a separate debug file gives names, unless it is of another build" {
	need objcopy
	objcopy --only-keep-debug with-fp names.debug
	objcopy --strip-all --add-gnu-debuglink=names.debug with-fp stripped
	profile './stripped 100' 'frequency = 999'
	holds "$(samples ';work;heavy$') > 20"

	objcopy --only-keep-debug without-fp names.debug
	profile './stripped 100' 'frequency = 999'
	[ "$(samples ';(heavy|light|work)(;|$)')" = 0 ]
	warns 'in code with no name, most of them in \[stripped\]'
}

@test "each process of the tree gets its own files, though its program has since been replaced" {
	objcopy --redefine-sym heavy=second with-fp renamed || skip "needs objcopy"
	profile 'cp with-fp p; ./p 200 1; cp renamed p; ./p 200 2; rm p' 'frequency = 999' \
		'process = ^\./p ' 'label = 200 (?<depth>\d)'
	[ "$(head -n 1 "$PROFILE/processes.tsv" | cut -f 1-4)" = $'pid\tlabel\tsamples\tcommand' ]
	for depth in 1 2; do
		IFS=$'\t' read -r pid _ count command _ < <(grep -P "\tdepth $depth\t" "$PROFILE/processes.tsv")
		[ "$command" = "./p 200 $depth" ]
		[ "$(samples . "$PROFILE/$pid.folded")" = "$count" ]
		grep -q "depth $depth (pid $pid)" "$PROFILE/$pid.svg"
	done
	holds "$(samples ';main;descend;work;heavy$') > 50"
	holds "$(samples ';descend;descend;work;second$') > 50"
	[ "$(samples ';descend;descend;work;heavy|;main;descend;work;second|^(sh|cp|rm);')" = 0 ]
}

@test "a program that exists only in another mount namespace is named" {
	need_root
	unshare --mount true || skip "needs mount namespaces"
	mkdir private
	profile "unshare -m sh -c 'mount -t tmpfs x private; cp with-fp private; private/with-fp 300'" \
		'frequency = 999'
	holds "$(samples ';work;heavy$') > 50"
}

@test "kernel frames are named and marked" {
	need_root
	grep -qv '^0* ' /proc/kallsyms || skip "the kernel hides its symbols"
	profile 'dd if=/dev/zero of=/dev/null bs=1M count=3000' 'frequency = 999'
	holds "$(samples '^dd;.*vfs_read_\[k\]') > 0.5 * $(samples .)"
	grep -qP '\tkernel\tvfs_read$' "$PROFILE/top"
}

@test "delay and duration choose the part that is sampled" {
	profile './with-fp 50' 'delay = 1h'
	warns 'no samples: nothing ran in the time'
	profile './with-fp 600' 'frequency = 999' 'delay = 100ms' 'duration = 200ms'
	holds "$(samples .) > 5 && $(samples .) <= 203"
}

@test "a period counts events: one sample for each page fault" {
	run_spec run 'command = dd if=/dev/zero of=/dev/null bs=4M count=1' 'iterations = 0' \
		'[profile]' 'event = page-faults' 'period = 1'
	faults=$(awk '$5 == "page-faults" { print $6 }' run/tables/samples.tsv)
	holds "($(samples .) - $faults)^2 < 20^2 && $faults > 50"
}

@test "a profile bends no result, and each variant is drawn against the baseline" {
	run_spec run 'command = ./with-fp {ms}' 'iterations = 1' '[params]' 'ms = 50' 'ms = 250' \
		'[profile]' 'frequency = 999'
	[ "$(field run/results/ms=50/wall_seconds n)" = 1 ]
	mapfile -t profiles < <(ls -d run/iterations/*/profile)
	[ "${#profiles[@]}" = 2 ]
	[ ! -e "${profiles[0]}/diff.svg" ]
	grep -q 'ms=250, against ms=50' "${profiles[1]}/diff.svg"
	grep -q "against $(samples . "${profiles[0]}/all.folded") in the baseline" "${profiles[1]}/diff.svg"
	grep -q '<svg class="more2".*<title>heavy:' "${profiles[1]}/diff.svg"
}

only_one_function_grew() {
	local new=run/profiles/new
	rm -rf run
	run_spec run 'iterations = 0' '[variant old]' 'command = ./app-old' '[variant new]' \
		'command = ./app-new' '[profile]' 'frequency = 999' &&
		sed -n 2p $new/diff | grep -P '\tmore\t.*\tgrows$' &&
		grep -q '<svg class="more.*<title>grows:' $new/diff.svg &&
		grep -q '<title>app-new (was app-old)' $new/diff.svg &&
		near "$(awk 'NR == 2 { print $1 }' $new/diff)" 200 0.15 &&
		{ grep -P '\tsame\t.*\tsteady$' $new/diff || out_of_tolerance; } &&
		grep -q '<svg class="same.*<title>steady:' $new/diff.svg
}

@test "two builds under two names differ only in the function that changed" {
	cat >app.c <<-'END'
		#include <time.h>
		#define SPIN(ms) for (clock_t end = clock() + (ms) * 1000; clock() < end;) \
			for (volatile int i = 0; i < 100000; i++);
		void steady(void) { SPIN(150) }
		void grows(void) { SPIN(MS) }
		int main(void) { steady(); grows(); }
	END
	cc -DMS=100 -no-pie -o app-old app.c
	cc -DMS=300 -o app-new app.c
	retry only_one_function_grew
	[ ! -e run/profiles/old/diff ]
	diff -r run/profiles/new "$(dirname run/iterations/*/profile/diff)"
	perfmnt flame --text --diff run/profiles/{old,new}/all.folded | sed -n 2p |
		diff - <(sed -n 2p run/profiles/new/diff)
}

@test "a profile with few samples says how far it may be off" {
	profile './with-fp 200' 'frequency = 99'
	warns "only $(samples .) samples, so a share may be off by [0-9]+ percentage points; raise"
	profile './with-fp 200' 'frequency = 1999'
	never_warns 'percentage points'
}

@test "a plain user is told when most of the time was in the kernel" {
	[ "$(cat /proc/sys/kernel/perf_event_paranoid)" = 2 ] || skip "kernel.perf_event_paranoid is not 2"
	share_programs
	printf '%s\n' 'command = dd if=/dev/urandom of=/dev/null bs=1M count=100' 'iterations = 0' \
		'[profile]' | unprivileged perfmnt run - -o run
	warns 'about (9.|100)% of the CPU time was in the kernel, and has no samples'
}

@test "a process whose main thread has exited has names, a command line and memory" {
	cc -pthread -o spin -x c - <<-END
		#include <pthread.h>
		#include <stdlib.h>
		#include <string.h>
		#include <unistd.h>
		void hot_loop(void) { for (;;); }
		static void *work(void *data) {
			memset(malloc(50 << 20), 1, 50 << 20);
			unlink("spin");
			hot_loop();
		}
		int main(void) { pthread_t thread; pthread_create(&thread, 0, work, 0); pthread_exit(0); }
	END
	start ./spin leaderless
	eventually test ! -e spin
	eventually grep -q '^State:.Z' "/proc/$STARTED/status"
	run_spec run "attach = $STARTED" 'duration = 0.5s' '[profile]' 'frequency = 999'
	holds "$(samples ';work;hot_loop') > 0.8 * $(samples .)"
	grep -F './spin leaderless' "$PROFILE/processes.tsv"
	holds "$(field run/results/default/rss_bytes mean) > 50 * 2^20"
}

@test "an attached tree is sampled once, with the children that it starts later" {
	mkfifo go
	start sh -c "read -r _ <go; $WORK/with-fp 400 >out; true"
	shell=$STARTED
	# The pattern matches the child too, which has already inherited its parent's events.
	printf '%s\n' "attach = $WORK/with-fp" '[profile]' 'frequency = 999' >spec
	start perfmnt run spec -o run
	eventually grep -qs 'attached to' run/log
	sleep 0.2
	echo >go
	wait "$shell"
	kill -INT "$STARTED"
	wait "$STARTED"
	is_about_ms 400 '^with-fp;.*;main;descend;work'
}

@test "an event that cannot be sampled is a warning, or a failure if there is nothing else" {
	[ ! -e /sys/bus/event_source/devices/cpu ] || skip "this host has hardware counters"
	run_spec run 'command = true' 'iterations = 1' '[profile]' 'event = cache-misses'
	grep 'there is no profile: cannot sample cache-misses' run/warnings
	run ! ls -d run/iterations/*/profile
	run -1 run_spec only 'command = true' 'iterations = 0' '[profile]' 'event = cache-misses'
	grep 'cannot sample cache-misses' only/error
}

@test "samples that were lost are a warning" {
	mkfifo go
	printf '%s\n' 'command = read -r _ <go; ./with-fp 200 >out' 'iterations = 0' '[profile]' \
		'frequency = 4999' 'unwind = dwarf' >spec
	start perfmnt run spec -o run
	{ kill -STOP "$STARTED"; echo; } >go
	eventually test -s out
	kill -CONT "$STARTED"
	wait "$STARTED"
	warns 'a buffer filled up'
}

@test "CPU time in processes too short to be sampled is a warning, with a way out that works" {
	local loop='for i in $(seq 100); do ./with-fp 1 >/dev/null; done'
	profile "$loop" 'event = cpu-clock' 'frequency = 49'
	holds "$(samples '^with-fp') < 5"
	warns 'about [0-9]+% of the CPU time has no samples, because 10[0-9] processes.*raise `frequency`'
	profile "$loop" 'event = cpu-clock' 'frequency = 1999'
	holds "$(samples '^with-fp') > 200"
	never_warns 'has no samples'
}

@test "a set-id program, which the kernel does not sample, is a warning" {
	need_root
	findmnt -no OPTIONS -T . | grep -qvw nosuid || skip "$WORK is mounted nosuid"
	chown "$OTHER_UID" with-fp
	chmod u+s with-fp
	profile './with-fp 100' 'frequency = 999'
	[ "$(samples ';heavy')" = 0 ]
	warns 'about (9.|100)% of the CPU time has no samples; .*set-id'
}

@test "OpenJ9's missing callers do not get the advice to unwind with DWARF" {
	cc -shared -o libj9vm29.so -x c /dev/null
	profile "LD_PRELOAD=./libj9vm29.so ./without-fp 100" 'frequency = 999'
	warns "lack their callers: OpenJ9's Java frames"
	never_warns 'dwarf'
}

profile_with_clock_offset() {
	rm -rf run
	printf '%s\n' 'command = ./with-fp 200' 'iterations = 0' '[profile]' 'frequency = 999' |
		unshare --fork --time --monotonic "$1" --boottime "$1" timeout 60 perfmnt run - -o run &&
		is_about_ms "$(field run/iterations/1/stdout heavy_ms)" ';heavy'
}

@test "in a time namespace that is ahead or behind, all samples are there and have names" {
	need_root
	unshare --fork --time true 2>/dev/null || skip "cannot make a time namespace"
	retry profile_with_clock_offset 100000
	retry profile_with_clock_offset -5
}

@test "in a suite, a variant's diff is against its own baseline" {
	need_user_perf
	run_spec run "command = $WORKLOADS/arithmetic {work}{build}" 'compare-by = build' 'iterations = 0' \
		'[params]' 'work = 3..4' 'build = 1..2' '[profile]'
	grep -q 'work=4,build=1' run/profiles/work=4,build=2/diff.svg
	[ ! -e run/profiles/work=4,build=1/diff.svg ]
}
