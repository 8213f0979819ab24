#!/usr/bin/env bats
# `why` for another user of a mount that root has made. tests/unit/bpf-waits.c tries its limits.
load common
load mount
load why

setup() {
	need_bpf
	enter_work_dir
	share_programs planted
	printf '%s\n' '[access]' "writers = $OTHER_UID" >conf
	start_mount --shared --config "$WORK/conf"
}

teardown() {
	stop_mount
	leave_work_dir
}

user_explains() {
	rm -f out new.clocks
	printf '%s\n' 'name = run-{n}' 'iterations = 0' '[why]' 'iterations = 3' '[variant new]' \
		'env.CLOCKS = new.clocks' "command = $1" | as_user "$OTHER_UID" tee "$MNT/ctl" >/dev/null
	ln -s "$(as_user "$OTHER_UID" readlink -f "$MNT/last")" out
	[ "$(timeout 60 cat out/wait)" = 'done' ] && cat out/why out/warnings
}

@test "a user's command is explained with BPF, down to its time in the kernel" {
	need_user_perf
	is_found() {
		user_explains 'planted syscalls 50' && adds_up &&
			near "$(part new running 'kernel. read < call_system')" "$(clock new cpu)" 0.15
	}
	retry is_found
	run ! grep BPF out/why out/warnings
}

@test "a set-id program's time is unexplained, or a wait for a child" {
	cp bin/planted secret
	chown 60002 secret
	chmod 4755 secret
	[[ $(findmnt -n -o OPTIONS -T .) != *nosuid* ]] || skip "the working directory is mounted nosuid"
	user_explains 'env -u CLOCKS ./secret sleep 100'
	holds "$(part new unexplained set-id) > 0.1"
	grep 'is unexplained:$' out/why
	user_explains 'env -u CLOCKS ./secret sleep 100; :'
	holds "$(part new child) > 0.1"
	run ! grep -r take_a_nap out/tables
}
