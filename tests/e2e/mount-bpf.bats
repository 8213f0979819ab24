#!/usr/bin/env bats
# The BPF hook that passes from one run of a mount to the next.
load common
load mount

setup() {
	need_root
	enter_work_dir
	share_programs touch-memory
	run_spec probe 'command = true' 'iterations = 1' 'tenancy-source = bpf' 2>/dev/null ||
		skip "$(cat probe/error)"
	printf '%s\n' '[access]' "writers = $OTHER_UID" >conf
	start_mount --shared --config "$WORK/conf"
}

teardown() {
	stop_mount
	leave_work_dir
}

# links PID: the kernel's ids of the attachments that it holds.
links() {
	grep -sh '^link_id:' "/proc/$1"/fdinfo/* | cut -f2 | sort -n
}

has_no_links() {
	[ -z "$(links "$1")" ]
}

# Leaves the command running, and the gate open on descriptor 5.
reach_gate() {
	exec 5>"$WORK/$1.gate"
}

@test "a run that follows another takes over its attachments, and counts only its own" {
	submit_gated first
	mkfifo second.gate
	submit 'name = second' 'iterations = 1' 'cpus = all' \
		"command = touch-memory 16; exec cat $WORK/second.gate"
	reach_gate first
	before=$(links "$(supervisor_pid first)")
	[ "$(wc -l <<<"$before")" = 2 ]
	exec 5>&-
	reach_gate second
	[ "$(links "$(supervisor_pid second)")" = "$before" ]
	has_no_links "$(daemon_pid)"
	exec 5>&-

	[ "$(await second)" = "done" ]
	second=$MNT/runs/second
	[ "$(field "$second/info" tenancy_source)" = bpf ]
	[ "$(sed 's/.*| //' "$second/tenancy" | sort | xargs)" = "cat touch-memory" ]
	pages=$((16 * 1048576 / $(getconf PAGESIZE)))
	faults=$(field "$second/results/default/page-faults" mean)
	holds "$faults >= $pages && $faults < $pages + 600"
	eventually has_no_links "$(daemon_pid)"
}

# leaves_none COMMAND...: once that has submitted `second` behind a run with BPF.
leaves_none() {
	submit_gated first
	mkfifo -m 666 second.gate
	printf '%s\n' 'name = second' 'iterations = 1' 'cpus = all' "command = cat $WORK/second.gate" |
		cat - extra | "$@" tee "$MNT/ctl"
	open_gate first
	reach_gate second
	has_no_links "$(supervisor_pid second)"
	eventually has_no_links "$(daemon_pid)"
	exec 5>&-
	[ "$(await second)" = "done" ]
}

@test "a run that needs no BPF is not measured with the hook attached" {
	echo 'collect = none' >extra
	leaves_none env
}

@test "another user's run never gets the hook" {
	: >extra
	leaves_none as_user "$OTHER_UID"
}

@test "a command inherits nothing of it" {
	mount_run 'command = true' 'iterations = 1'
	mount_run 'prepare = ls -l /proc/self/fd >prepared' 'command = ls -l /proc/self/fd' \
		'iterations = 1'
	grep -c /proc/ prepared "$RUN/iterations/1/stdout"
	run -1 grep -E 'bpf|socket' prepared "$RUN/iterations/1/stdout"
}
