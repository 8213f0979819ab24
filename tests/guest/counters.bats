#!/usr/bin/env bats
# Hardware counters, on an emulated PMU. It counts all CPUs' instructions, so only one works.
# guest: --arch arm64 --kernel 6.1,6.12 --cpus 2
load ../e2e/common
load ../e2e/mount

ROUNDS=100000000
LOOP="loop $ROUNDS"
INSTRUCTIONS=2e8

setup() {
	enter_work_dir
	share_programs loop
	sysctl -q kernel.perf_event_paranoid=2
	taskset -p -c 1 $$
}

teardown() {
	stop_mount
	leave_work_dir
}

# within_1_percent VALUE EXPECTED
within_1_percent() {
	holds "($1 - $2) ^ 2 <= (0.01 * $2) ^ 2"
}

# check_loop RUN AS...: every iteration has the loop on CPU 1, as perf stat counts it for that user.
check_loop() {
	local theirs cpu event value coverage rows=0
	theirs=$("${@:2}" perf stat -x, -e instructions loop "$ROUNDS" 2>&1 | cut -d, -f1)
	within_1_percent "$theirs" "$INSTRUCTIONS * 1.005"
	while read -r _ cpu event value coverage; do
		[[ $event == cycles || $event == instructions ]] || continue
		[ "$cpu $coverage" = "1 1" ]
		within_1_percent "$value" "$theirs"
		rows=$((rows + 1))
	done < <(as_mounter cat "$1/tables/counters.tsv")
	[ "$rows" = 6 ]
	# The emulator takes one cycle for each instruction.
	within_1_percent "$(as_mounter sed -n 's/^mean //p' "$1/results/default/instructions_per_cycle")" 1
	run -1 as_mounter grep -E 'hardware|counted|BPF' "$1/warnings"
}

@test "root and a user of root's mount count a loop in every iteration, with BPF" {
	SUDO_CALLER=$OTHER_UID start_mount
	mount_run "command = $LOOP" 'iterations = 3'
	[ "$(field "$RUN/info" tenancy_source)" = bpf ]
	check_loop "$RUN" env

	printf '%s\n' 'name = user' "command = $LOOP" 'iterations = 3' | as_user "$OTHER_UID" tee "$MNT/ctl"
	[ "$(await user)" = "done" ]
	[ "$(field "$MNT/runs/user/info" tenancy_source)" = bpf ]
	check_loop "$MNT/runs/user" as_user "$OTHER_UID"

	# Where perf events are forbidden, so is the hardware through BPF.
	sysctl -q kernel.perf_event_paranoid=3
	printf '%s\n' 'name = barred' 'command = true' 'iterations = 1' | as_user "$OTHER_UID" tee "$MNT/ctl"
	[ "$(await barred)" = "done" ]
	[ "$(cut -f 3 "$MNT/runs/barred/tables/counters.tsv" | xargs)" = \
		"event task-clock context-switches cpu-migrations page-faults" ]
}

@test "a user's own mount counts a loop in every iteration, with inherited events" {
	start_unprivileged_mount
	mount_run "command = $LOOP" 'iterations = 3'
	check_loop "$RUN" as_user "$OTHER_UID"
}

# count RUN CPU EVENT
count() {
	cat "$1/cpu/$2/$3"
}

@test "each CPU has its own count, and short commands have coverage 1" {
	for source in bpf switch-records; do
		taskset -p -c 0,1 $$
		run_spec "two-$source" "tenancy-source = $source" 'cpus = all' 'iterations = 1' 'interval = 1h' \
			'events = instructions:u' "command = taskset -c 0 $LOOP; taskset -c 1 loop 200000000"
		within_1_percent "$(count "two-$source" 0 instructions:u)" "$INSTRUCTIONS * 1.01"
		within_1_percent "$(count "two-$source" 1 instructions:u)" "2 * $INSTRUCTIONS * 1.01"

		taskset -p -c 1 $$
		run_spec "short-$source" "tenancy-source = $source" 'iterations = 4' 'command = loop 1; loop 1'
		[ "$(grep -cP '\tinstructions\t[1-9][0-9]{5,}\t1$' "short-$source/tables/counters.tsv")" = 4 ]
		run -1 grep hardware "short-$source/warnings"
	done
}

@test "more events than counters are scaled and said to be; a group counts together" {
	pmu=$(basename /sys/bus/event_source/devices/armv8*)
	events=$(printf "$pmu/event=8,name=retired%s/, " {1..8})
	run_spec many 'iterations = 1' "events = ${events}cycles" "command = $LOOP"
	grep 'took turns on the hardware' many/warnings
	holds "$(awk '$3 == "retired8" { print $5 }' many/tables/counters.tsv) < 0.95"
	holds "($(count many 1 retired8) / $INSTRUCTIONS - 1) ^ 2 < 0.05 ^ 2"

	run_spec group 'iterations = 3' 'events = {cycles,instructions}:u' "command = $LOOP"
	within_1_percent "$(field group/results/default/instructions:u min)" "$INSTRUCTIONS"
	within_1_percent "$(field group/results/default/cycles:u min)" "$INSTRUCTIONS"
	run_spec large 'iterations = 1' "events = {${events%, }}" 'command = true'
	grep 'retired8 cannot be counted: .*make the group smaller' large/warnings
	[ "$(field large/host cpu_model)" = "Arm Cortex-A57" ]
}
