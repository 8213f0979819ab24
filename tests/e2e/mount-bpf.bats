#!/usr/bin/env bats
# BPF for the other users of a mount that root has made. tests/unit/bpf-broker.c tries its limits.
load common
load mount

setup() {
	need_bpf
	enter_work_dir
	share_programs touch-memory threads
	printf '%s\n' '[access]' "writers = $OTHER_UID" >conf
}

teardown() {
	[ -z "${STARTED:-}" ] || kill "$STARTED"
	stop_mount
	leave_work_dir
}

mount_shared() {
	start_mount --shared --config "$WORK/conf"
}

# user_submits LINE...: sets $RUN.
user_submits() {
	printf '%s\n' 'name = run-{n}' "$@" | as_user "$OTHER_UID" tee "$MNT/ctl" >/dev/null
	RUN=$(as_user "$OTHER_UID" readlink -f "$MNT/last")
}

user_runs() {
	user_submits "$@"
	[ "$(timeout 60 cat "$RUN/wait")" = "done" ]
}

broker_pid() {
	pgrep --parent "$(daemon_pid)" --full 'worker bpf'
}

has_no_broker() {
	! broker_pid
}

@test "a user's run has BPF's tenancy and counts, of its own processes" {
	mount_shared
	user_runs 'iterations = 3' 'command = touch-memory 16; exec threads spin'
	[ "$(field "$RUN/info" tenancy_source)" = bpf ]
	pages=$((16 * 1048576 / $(getconf PAGESIZE)))
	holds "$(field "$RUN/results/default/page-faults" min) >= $pages"
	holds "$(field "$RUN/results/default/page-faults" max) < $pages + 600"
	read -r tid _ ns _ <"$RUN/iterations/3/stdout"
	seen=$(awk -v tid="$tid" '$3 == tid { print $6 }' "$RUN/tables/threads.tsv")
	holds "$seen >= $ns && $seen < $ns + 5e6"
	[ "$(cut -f 4 "$RUN/tables/threads.tsv" | sort -u | xargs)" = "name threads touch-memory" ]
	eventually has_no_broker
}

@test "the user's processes hold no descriptor of BPF's" {
	mount_shared
	mkfifo -m 666 gate
	user_submits 'iterations = 1' 'command = ls -l /proc/self/fd; cat gate'
	exec 5>gate
	grep -q '^link_id' "/proc/$(broker_pid)"/fdinfo/*
	run -1 grep -E '^(link|map|prog)_id' "/proc/$(supervisor_pid "${RUN##*/}")"/fdinfo/*
	exec 5>&-
	[ "$(cat "$RUN/wait")" = "done" ]
	grep /proc/ "$RUN/iterations/1/stdout"
	run -1 grep -E 'bpf|socket' "$RUN/iterations/1/stdout"
}

@test "a user attaches to their own process, and not to root's" {
	mount_shared
	setpriv --reuid "$OTHER_UID" --regid "$OTHER_UID" --clear-groups \
		sh -c 'touch started; while :; do sleep 0.01; done' 3>&- &
	STARTED=$!
	eventually test -e started
	user_runs "attach = $STARTED" 'duration = 300ms'
	[ "$(field "$RUN/info" tenancy_source)" = bpf ]
	grep -q '| sleep$' "$RUN/tenancy"

	user_submits "attach = $$" 'duration = 100ms'
	[ "$(cat "$RUN/wait")" = failed ]
	grep "not this user's to watch" "$RUN/error"
}

@test "a user's run sees nothing past a set-id exec, and says so" {
	mount_shared
	install -m 4755 -o 60002 bin/threads set-id
	user_runs 'iterations = 1' 'command = ./set-id spin:secret; true'
	grep 'ran a set-id program, which only root may watch' "$RUN/warnings"
	run -1 grep secret "$RUN/tables/threads.tsv"
	holds "$(awk 'NR > 1 { sum += $6 } END { print sum }' "$RUN/tables/threads.tsv") < 0.02e9"
	[ ! -e "$RUN/results/default/task-clock" ]
	[ ! -e "$RUN/results/default/page-faults" ]
	holds "$(field "$RUN/results/default/cpu_seconds" mean) > 0.05"
}

@test "a run whose broker is killed goes on, without made-up counts" {
	mount_shared
	mkfifo -m 666 gate
	user_submits 'iterations = 1' 'command = cat gate'
	exec 5>gate
	kill -KILL "$(broker_pid)"
	eventually has_no_broker
	exec 5>&-
	[ "$(cat "$RUN/wait")" = "done" ]
	grep 'BPF worker was killed' "$RUN/warnings"
	[ ! -e "$RUN/results/default/task-clock" ]
}

@test "perfmnt.conf turns it off" {
	echo 'bpf = no' >>conf
	mount_shared
	user_runs 'iterations = 1' 'command = true'
	[ "$(field "$RUN/info" tenancy_source)" != bpf ]
	run -1 grep 'BPF is not used' "$RUN/warnings"
	mount_run 'iterations = 1' 'command = true'
	[ "$(field "$RUN/info" tenancy_source)" = bpf ]
}
