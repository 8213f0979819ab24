#!/usr/bin/env bats
# What the collectors make of processes that are running already.
load common
load collectors

workers_match() {
	local tid ns
	[ "$(grep -c '^[0-9]* [0-9]*$' crowd.out)" = 4 ] || return
	while read -r tid ns; do
		near "$(thread out "$tid" cpu_ns)" "$ns" 0.03 1e6 || return
	done < <(grep '^[0-9]* [0-9]*$' crowd.out)
}

# A thread that is counted twice, or not at all, moves the total by 100.
is_counted_once() {
	local before after
	start_crowd 2000 60 churn
	before=$(grep -E '^(Cpus_allowed|TracerPid|State)' "/proc/$CROWD/status")
	watch_crowd "$SOURCE" "events = task-clock, $1"
	after=$(grep -E '^(Cpus_allowed|TracerPid|State)' "/proc/$CROWD/status")
	kill "$CROWD"
	[ "$before" = "$after" ] || return
	[ -z "$(cut -f 3 out/tables/threads.tsv | sort | uniq -d)" ] || return
	holds "$(wc -l <out/tables/threads.tsv) > 2005" || return

	# Besides the stayers' pages, a new thread touches a few of its stack.
	local pages=$((100 * $(field crowd.out stayers)))
	holds "$(metric out "$1") >= $pages && $(metric out "$1") < 1.1 * $pages" || return
	workers_match
}

@test "without root, 2,000 threads are each counted once while more start and end" {
	use_source switch-records
	(($(ulimit -Hn) > 4500 * $(getconf _NPROCESSORS_ONLN))) || skip "too few file descriptors"
	(($(getconf _NPROCESSORS_ONLN) <= 16)) || skip "too many CPUs for switch records"
	retry is_counted_once page-faults
	[ "$(field out/info tenancy_source)" = switch-records ]
}

@test "with BPF, 2,000 threads are each counted once while more start and end" {
	use_source bpf
	retry is_counted_once page-faults
	# This one needs an event on each thread.
	retry is_counted_once minor-faults
}

check_spinner() {
	use_source "$1"
	# shellcheck disable=SC2016
	"${AS[@]}" bash -c 'echo $$; while ((SECONDS < 30)); do :; done' >pid 3>&- &
	eventually test -s pid
	STARTED+=("$(cat pid)")
	clock() { cut -d ' ' -f 1 "/proc/${STARTED[0]}/schedstat"; }
	before=$(clock)
	start_watching "${STARTED[0]}" "$SOURCE"
	attached=$(clock)
	has_run() { (($(clock) - attached > 150000000)); }
	eventually has_run
	kill -STOP "${STARTED[0]}"
	eventually grep -q '^State:.T' "/proc/${STARTED[0]}/status"
	after=$(clock)
	stop_watching
	# A running thread's clock is up to a tick old.
	holds "$(metric out cpu_seconds) * 1e9 <= $after - $before + 1e7"
	holds "$(metric out cpu_seconds) * 1e9 >= $after - $attached - 1e7"
	holds "$(metric out user_seconds) > $(metric out system_seconds)"
	near "$(metric out rss_bytes)" "1024 * $(awk '/^VmRSS/ { print $2 }' "/proc/${STARTED[0]}/status")" 0.1
}

@test "switch records time a thread that is running when it is attached" {
	check_spinner switch-records
}

@test "BPF times a thread that is running when it is attached" {
	check_spinner bpf
}

@test "with few descriptors, threads are polled and events are counted in all or not at all" {
	use_source switch-records
	need_two_cpus
	start_crowd 300 60
	AS=(unprivileged prlimit --nofile=500:500)
	watch_crowd
	[ "$(field out/info tenancy_source)" = proc ]
	grep 'exact tenancy is not available: .*ulimit -n' out/warnings
	grep 'counted in all, not per CPU' out/warnings
	holds "$(metric out task-clock) > 0.09e9"
	[ ! -s out/counters ]

	AS=(unprivileged prlimit --nofile=200:200)
	measure out "attach = $CROWD" 'duration = 50ms'
	grep 'task-clock, page-faults.* cannot be counted: .*ulimit -n' out/warnings
	run ! metric out task-clock
	holds "$(wc -l <out/tables/threads.tsv) > 300"
}

@test "without locked memory, threads are polled" {
	need_root
	use_source switch-records
	# A user's allowance is shared by all of their processes, so this user is the test's own.
	AS=(as_user "$((OTHER_UID + 1000 + $$ % 1000))" prlimit --memlock=0:0)
	start_crowd 0 60
	cp "$WORKLOADS/hold-perf-memory" bin/
	"${AS[@]}" hold-perf-memory >holder 3>&- &
	eventually test -s holder
	STARTED+=("$(cat holder)")
	measure out "attach = $CROWD" 'duration = 50ms'
	[ "$(field out/info tenancy_source)" = proc ]
	grep 'exact tenancy is not available: .*ulimit -l' out/warnings
}
