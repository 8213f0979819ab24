#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2154 # awk and sh -c have their own $; run sets $stderr
load common

SAMPLE=$DATA/perf-script/perf-script-with-runtime.txt

setup() { enter_work_dir; }
teardown() { leave_work_dir; }

# event NAME TID CPU SECONDS RUNTIME [CHARGED_TID]
event() {
	printf '%16s 7/%s [%03d] %s: %s sched:sched_stat_runtime: comm=%s pid=%s runtime=%s [ns] vruntime=9 [ns]\n' \
		"$1" "$2" "$3" "$4" "$5" "$1" "${6:-$2}" "$5"
}

# us_on FILE NAME CPU: the sum of a thread's stays there.
us_on() {
	grep -F "| $2" "$1" | grep -o "CPU-$3/[0-9]*" | awk -F / '{ us += $2 } END { print us }'
}

@test "runtimes agree with the threads' own clocks" {
	perfmnt tenancy "$SAMPLE" >stays 2>warnings
	[ ! -s warnings ]
	while IFS=$'\t' read -r _ name own_us; do
		holds "($(us_on stays "$name" 0) - $own_us) ^ 2 <= 1"
	done < <(sed 1d "$DATA/perf-script/thread-cpu.tsv")
	[ "$(cut -d '|' -f 3 stays | xargs)" = "mostly asleep tenants a 1/2 [003] b: C2 CompilerThre apply worker" ]
	sed 's/$/\r/; G; 1i# a header' "$SAMPLE" | perfmnt tenancy | diff - stays
}

@test "without runtimes it sums gaps, and says that they include sleep" {
	run -0 --separate-stderr perfmnt tenancy "$DATA/perf-script/perf-script.txt"
	[[ $stderr == *"sleep included"* ]]
	[ "${lines[0]}" = "| CPU-0/207652us | apply worker" ]
	run -0 --separate-stderr perfmnt tenancy <(printf '%s\n' 'old name 7/8 [001] 1.000000:' \
		'old name 7/8 [001] 1.000010:' 'swapper 0/0 [001] 1.000020:' '1/2 [3] 4.5: 7/8 [002] 1.000030:')
	[ "$output" = "| CPU-1/10us | CPU-2/20us | 1/2 [3] 4.5:" ]
}

@test "stays are in order, and time charged from another CPU goes where the thread ran" {
	{
		event a 8 10 1.000001 693000
		event waker 9 3 1.000002 5000 8
		event waker 9 3 1.000003 1000
		event a 8 12 1.000004 2000
		event a 8 10 1.000005 4000
		event :-1 -1 10 1.000006 1000 8
	} >events
	run -0 perfmnt tenancy events
	[ "$output" = $'| CPU-3/1us | waker\n| CPU-10/693us | CPU-12/7us | CPU-10/5us | a' ]
}

@test "a thread with more than 64 stays shows its totals" {
	for i in {1..65}; do event a 8 $((i % 2)) "$i.000000" 1000; done >events
	[ "$(perfmnt tenancy events)" = "| CPU-0/32us | CPU-1/33us | 65 stays | a" ]
	[ "$(head -n 64 events | perfmnt tenancy - | grep -o CPU | wc -l)" = 64 ]
}

@test "events that were sampled are a warning" {
	run -0 --separate-stderr perfmnt tenancy <(event a 8 0 1.000000 5000 | sed 's/: 5000/: 1/')
	[[ $stderr == *"record without -F"* ]]
}

@test "what cannot be parsed is named with its line" {
	run -1 perfmnt tenancy <(sed '57s/\[000\]//' "$SAMPLE")
	[[ $output == *'line 57: "'*"is not NAME PID/TID [CPU] TIME:"* && $output != *CPU-0* ]]
	run -1 perfmnt tenancy <(head -c -8 "$SAMPLE")
	[[ $output == *"line 201: "*"cut off"* ]]
	run -1 perfmnt tenancy <(tac "$DATA/perf-script/perf-script.txt")
	[[ $output == *"line "*"goes backwards"* ]]
	run -1 perfmnt tenancy <(printf 'PERFILE2\0\0')
	[[ $output == *"it is a recording"* ]]
	run -1 perfmnt tenancy <(event a 8 0 1.000000 1000 4008)
	[[ $output == *"PID namespace"* ]]
	run -1 perfmnt tenancy /dev/null
	[[ $output == *"no event"* ]]
}

@test "call chains are passed over, and stray lines and lost events are warnings" {
	{
		event a 8 1 1.000001 1000
		printf '\tffffffff810c1d97 update_curr+0x10 ([kernel.kallsyms])\n  fair.c:12\n'
		printf '\t          401136 f<%05000d>+0x16 (/tmp/a)\n\n' 0
		event a 8 1 1.000002 2000
	} >events
	run -0 perfmnt tenancy events
	[ "$output" = "| CPU-1/3us | a" ]
	printf '%s\n' 'Warning:' 'Processed 2 events and lost 1 chunks!' >>events
	run -0 --separate-stderr perfmnt tenancy events
	[ "$output" = "| CPU-1/3us | a" ]
	[[ $stderr == *'skipped 2 lines that are no events, first line 7: "Warning:"'*'lost events'* ]]
	run -1 perfmnt tenancy <(echo 'not perf')
	[[ $output == *'line 1: "not perf" is not NAME'* ]]
}

@test "perf script's own headers, call chains and records change nothing" {
	need perf
	perf record -q -N -B -g --sample-cpu -e cpu-clock "$WORKLOADS/three-to-one" 50 ||
		skip "perf record does not work here"
	perf script -F comm,pid,tid,cpu,time | perfmnt tenancy >plain 2>expected
	grep -q three-to-one plain
	for options in '' '--header -I' '-F +srcline --max-stack 2' '--show-task-events --show-mmap-events'; do
		# shellcheck disable=SC2086
		perf script $options | perfmnt tenancy 2>warnings | diff - plain
		diff warnings expected
	done
}

# record OPTION...: prints the events of two threads, whose own account goes to ./own.
record() {
	need perf unshare
	need_root
	need_two_cpus
	unshare -m sh -c '[ -d /sys/kernel/tracing/events ] || mount -t tracefs none /sys/kernel/tracing
		perf record -q -N -B --no-bpf-event -e sched:sched_stat_runtime "$@" >own' sh "$@" \
		"$WORKLOADS/threads" hop:hopper sleep:sleeper || skip "perf cannot record tracepoints"
	perf script -F comm,pid,tid,cpu,time,period,event,trace >events
}

@test "a real recording of a migrating thread agrees with its clock" {
	record -a
	run --separate-stderr perfmnt tenancy events
	[[ $stderr != *"PID namespace"* ]] || skip "runs within a PID namespace"
	[ "$status" = 0 ]
	echo "$output" >stays
	read -r _ _ _ _ first_ns last_ns < <(grep -w hop own)
	holds "($(us_on stays hopper "$(first_cpu)") - $first_ns / 1000) ^ 2 < 2000 ^ 2"
	holds "($(us_on stays hopper "$(last_cpu)") - $last_ns / 1000) ^ 2 < 2000 ^ 2"
	[ "$(grep hopper stays | grep -o CPU | wc -l)" -ge 10 ]
}

@test "a real recording with call chains gives the same times with and without them" {
	record -a -g
	run --separate-stderr perfmnt tenancy events
	[[ $stderr != *"PID namespace"* ]] || skip "runs within a PID namespace"
	perf script >chains
	grep -qP '^\t *[0-9a-f]+ ' chains
	perfmnt tenancy chains 2>warnings | sort | diff - <(sort <<<"$output")
	run ! grep skipped warnings
}
