#!/usr/bin/env bats
# Events per CPU, memory, and the series.
load common
load collectors

# perf_count EVENT COMMAND...: what perf stat counts, with clocks in ns.
perf_count() {
	perf stat -x, -o perf.csv -e "$1" taskset -c "$(last_cpu)" "${@:2}" >/dev/null
	awk -F, 'NF > 3 { printf "%.0f\n", $2 == "msec" ? $1 * 1e6 : $1 }' perf.csv
}

# agrees EVENT SHARE SLACK COMMAND
agrees() {
	# shellcheck disable=SC2086
	measure out "${SOURCE:-}" "cpus = $(last_cpu)" "command = $4" ${EVENTS:+"$EVENTS"} &&
		near "$(metric out "$1")" "$(perf_count "$1" $4)" "$2" "$3" &&
		[ "$(cat "out/cpu/$(last_cpu)/$1")" = "$(printf %.0f "$(metric out "$1")")" ]
}

check_against_perf() {
	need_perf
	use_source "$1"
	retry agrees page-faults 0.01 150 'touch-memory 32'
	retry agrees task-clock 0.05 0 'threads spin'
	retry agrees context-switches 0.1 0 'threads sleep'
}

@test "without root, counters agree with perf stat" {
	need_root
	check_against_perf switch-records
}

@test "with BPF, counters agree with perf stat" {
	check_against_perf bpf
}

@test "hardware counters agree with perf stat" {
	need_perf
	perf stat -x, -e instructions:u true 2>&1 | grep -q '^[1-9]' || skip "no hardware counters"
	EVENTS='events = instructions:u, cycles:u'
	retry agrees instructions:u 0.05 0 "awk BEGIN{for(i=0;i<3e6;i++)x+=i}"
	holds "$(metric out cycles:u) > 1e6"
}

check_cpus() {
	need_two_cpus
	use_source "$1"
	measure out 'cpus = all' 'collect = counters' \
		"command = taskset -c $(first_cpu) touch-memory 16; taskset -c $(last_cpu) touch-memory 32; threads flit"
	pages=$((16 * 1048576 / $(getconf PAGESIZE)))
	near "$(cat "out/cpu/$(first_cpu)/page-faults")" "$pages" 0 600
	near "$(cat "out/cpu/$(last_cpu)/page-faults")" "$((2 * pages))" 0 600
	holds "$(metric out cpu-migrations) >= 99 && $(metric out context-switches) >= 99"
	[ "$(wc -l <out/tables/threads.tsv)" = 1 ]
}

@test "without root, each CPU has its own counts, switches and migrations included" {
	check_cpus switch-records
}

@test "with root, each CPU has its own counts" {
	check_cpus bpf
}

@test "BPF loses no page fault of threads that hand a CPU to each other" {
	need_perf
	use_source bpf
	printf '%s\n' 'ping-pong 3000 &' 'touch-memory 16 &' 'touch-memory 16' wait >busy.sh
	agrees page-faults 0.01 150 'sh busy.sh'
}

@test "BPF counts page faults on the CPU where they happen" {
	need_two_cpus
	use_source bpf
	measure out "$SOURCE" 'cpus = all' "command = taskset -c $(last_cpu) touch-memory 16"
	near "$(cat "out/cpu/$(last_cpu)/page-faults")" "$((16 * 1048576 / $(getconf PAGESIZE)))" 0 300
}

@test "counts that leave out the kernel say so" {
	[ "$(cat /proc/sys/kernel/perf_event_paranoid)" = 2 ] || skip "perf_event_paranoid is not 2"
	use_source switch-records
	measure out 'command = true'
	grep '^note.user-only page-faults.*: counted in user mode only' out/info
	run ! grep 'user mode only' out/warnings
	measure out 'command = true' 'events = page-faults'
	grep '^page-faults: counted in user mode only' out/warnings
	measure out 'command = true' 'events = page-faults:u, task-clock'
	run ! grep 'user mode only' out/warnings out/info
}

@test "an event that cannot be counted is absent, with a warning" {
	use_source switch-records
	measure out 'command = threads brief' \
		'events = minor-faults, cs:u, no_such_pmu/event=1,umask=2/, sched:sched_switch'
	holds "$(metric out minor-faults) > 0"
	for event in cs:u no_such_pmu/event=1,umask=2/; do
		run ! grep -F "$event" out/tables/samples.tsv out/counters
		grep -F "$event cannot be counted" out/warnings
	done
	holds "$(metric out sched:sched_switch) + 0 > 0" ||
		grep 'sched:sched_switch cannot be counted' out/warnings
}

@test "totals are counted for all CPUs together, as perf stat does" {
	need_perf
	use_source switch-records
	measure out 'collect = totals, memory' 'cpus = all' 'command = touch-memory 32'
	near "$(metric out page-faults)" "$(perf_count page-faults touch-memory 32)" 0.01 150
	near "$(metric out task-clock)" "1e9 * $(metric out cpu_seconds)" 0.5
	[ ! -s out/counters ]
	run -1 grep -v 'other work took' out/warnings
}

check_set_id() {
	need_root
	use_source "$1"
	install -m 4755 -o 60002 bin/touch-memory set-id
	for command in './set-id 64' './set-id 1' 'sleep 0; ./set-id 300; true'; do
		measure out "$SOURCE" "command = $command" 'events = page-faults, minor-faults'
		run ! metric out minor-faults
		grep 'is left out: the command ran a set-id program' out/warnings
	done
}

@test "without root, a set-id program's counts are left out, not 0" {
	check_set_id switch-records
	run ! metric out page-faults
}

@test "with BPF, a set-id program has the counts that do not need perf" {
	check_set_id bpf
	near "$(metric out page-faults)" "300 * 2^20 / $(getconf PAGESIZE)" 0.01
}

@test "a tracepoint is counted" {
	need_root
	echo 'mount -t tracefs none /sys/kernel/tracing 2>/dev/null; exec "$@"' >with-tracefs
	AS=(unshare --mount sh with-tracefs)
	"${AS[@]}" test -d /sys/kernel/tracing/events/sched || skip "tracefs cannot be mounted"
	measure out 'command = threads brief brief brief' 'events = sched:sched_process_fork'
	[ "$(metric out sched:sched_process_fork)" = 3 ]
	run -2 measure out 'command = true' 'events = sched:no_such_thing'
}

@test "peak RSS is an iteration's own" {
	measure out 'iterations = 2' 'command = test -e again && exec true; : >again; exec touch-memory 200'
	near "$(metric out rss_peak_bytes 1)" 200*2^20 0.03
	holds "$(metric out rss_peak_bytes 2) < 2.5e6"
	measure out 'order = grouped' '[variant big]' 'command = touch-memory 200' \
		'[variant small]' 'command = true'
	holds "$(metric out rss_peak_bytes 1) > 200 * 2^20 && $(metric out rss_peak_bytes 2) < 2e6"
}

@test "the series follows a tree's memory, CPU time and counts" {
	use_source switch-records
	is_followed() {
		measure out 'interval = 20ms' "cpus = $(last_cpu)" \
			"command = threads 'spin:C2 CompilerThre'; touch-memory 30 300 & touch-memory 20 300; wait" &&
			near "$(field out/rss tree_peak_bytes)" 53*2^20 0.06
	}
	retry is_followed
	near "$(field out/rss peak_bytes)" 31*2^20 0.05
	series() { awk -v cpu="$1" -v name="$2" '$3 == cpu && $4 == name { print $5 }' out/tables/series.tsv; }
	[ "$(series "$(last_cpu)" page-faults | tail -n 1)" = "$(metric out page-faults)" ]
	series "$(last_cpu)" task-clock | sort -c -g
	holds "$(grep -c rss_bytes out/tables/series.tsv) >= 5"
	holds "$(awk '$4 == "jit_cpu_seconds" && $5 < 0.055' out/tables/series.tsv | wc -l) >= 1"
}

@test "system-wide counts agree with perf stat, per CPU and interval" {
	need_perf
	need_two_cpus
	perf stat -a -e cs true 2>/dev/null || skip "may not count system-wide"
	# Ours are taken inside perf's, which so has perfmnt's own start as well.
	agrees_per_cpu() {
		AS=(perf stat -a -A "-x," -o perf.csv -e page-faults)
		measure out 'scope = system' 'cpus = all' 'interval = 20ms' 'collect = counters' \
			"command = taskset -c $(last_cpu) touch-memory 400" || return
		local ours theirs
		ours=$(cat "out/cpu/$(last_cpu)/page-faults")
		theirs=$(awk -F, -v cpu="CPU$(last_cpu)" '$1 == cpu { print $2 }' perf.csv)
		holds "$ours >= 400 * 2^20 / $(getconf PAGESIZE) && $ours <= $theirs" && near "$ours" "$theirs" 0.1
	}
	retry agrees_per_cpu

	AS=()
	measure out 'scope = system' 'duration = 300ms' 'interval = 50ms' 'events = cpu-clock'
	for cpu in "$(first_cpu)" "$(last_cpu)"; do
		near "$(cat "out/cpu/$cpu/cpu-clock")" "1e9 * $(metric out wall_seconds)" 0.2
		holds "$(awk -v cpu="$cpu" '$3 == cpu' out/tables/series.tsv | wc -l) >= 3"
	done
}

@test "without the right to count system-wide, the refusal names the setting" {
	(($(cat /proc/sys/kernel/perf_event_paranoid) > 0)) || skip "everyone may"
	AS=(unprivileged)
	run -1 measure out 'scope = system' 'duration = 10ms'
	grep 'kernel.perf_event_paranoid is .*set it to 0' out/error
}
