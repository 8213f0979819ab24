#!/usr/bin/env bats
# Submitting: every way of writing to ctl, names, refusals and limits.
# shellcheck disable=SC2016
load common
load mount

setup() {
	enter_work_dir
	start_mount
}

teardown() {
	stop_mount
	leave_work_dir
}

count_runs() {
	find "$MNT/runs" -mindepth 1 -maxdepth 1 | wc -l
}

# each_writer_submits_once SHELL
each_writer_submits_once() {
	local writer runs=0
	need "$1"
	printf '%s\n' 'command = true' 'iterations = 1' '[env]' 'A = b' >spec
	for writer in \
		'echo "$(cat spec)" >"$0"' \
		'printf "%s\n" "command = true" "iterations = 1" "[env]" "A = b" >"$0"' \
		'cat spec >"$0"' \
		'cp spec "$0"' \
		'tee "$0" <spec >/dev/null' \
		'dd if=spec of="$0" bs=3 status=none' \
		$'cat >>"$0" <<END\ncommand = true\niterations = 1\n[env]\nA = b\nEND' \
		'{ echo command = true; echo iterations = $(expr 1); echo [env]; echo A = $(echo b); } >"$0"' \
		'{ head -c 11 spec 2>/dev/null; tail -c +12 spec; } >"$0"'; do
		echo "$writer"
		[ "$("$1" -c "$writer"$'\ncat "$1"' "$MNT/ctl" "$MNT/last/wait")" = "done" ]
		cmp spec "$MNT/last/spec.ini"
		runs=$((runs + 1))
		[ "$(readlink "$MNT/last")" = "runs/$runs" ]
	done
	[ "$(count_runs)" = "$runs" ]
}

@test "each way of writing starts one whole run under bash" {
	each_writer_submits_once bash
}

@test "each way of writing starts one whole run under dash" {
	each_writer_submits_once dash
}

@test "eight writers at once lose and double no run" {
	local writer pids=()
	for writer in 1 2 3 4 5 6 7 8; do
		for round in 1 2 3; do
			printf '%s\n' "name = w$writer.$round" 'command = true' 'iterations = 1' >"$MNT/ctl"
			[ -d "$MNT/runs/w$writer.$round" ] || exit 1
			[ "$(timeout 120 cat "$MNT/last/wait")" = "done" ] || exit 1
			[ "$(await "w$writer.$round")" = "done" ] || exit 1
		done &
		pids+=($!)
	done
	for writer in "${pids[@]}"; do wait "$writer"; done
	[ "$(count_runs)" = 24 ]
	[ "$(cut -f2 "$MNT/index" | grep -cx 'done')" = 24 ]
}

@test "a typo fails echo, and error names the line and the nearest key" {
	run ! bash -c 'printf "%s\n" "command = true" "iteratons = 3" "warmup = 1" >"$0"' "$MNT/ctl"
	[[ $output == *"Invalid argument"* ]]
	[ "$(cat "$MNT/error")" = 'line 2: unknown key "iteratons"; did you mean "iterations"?' ]
	[ "$(cat "$MNT/last/wait" "$MNT/last/state")" = $'refused\nrefused' ]
	cmp "$MNT/error" "$MNT/last/error"
	grep -q iteratons "$MNT/last/summary"
	[ "$(count_runs)" = 0 ]

	run ! dash -c 'echo "comand = true" >"$0"' "$MNT/ctl"
	grep -q '^line 1: .*"command"' "$MNT/error"

	mount_run 'command = true' 'iterations = 1'
	[ ! -s "$MNT/error" ]
	[ "$(cat "$MNT/last/state")" = "done" ]
}

@test "a fault of the whole spec fails close" {
	echo 'iterations = 1' >spec
	run ! cp spec "$MNT/ctl"
	grep -q command "$MNT/error"
	printf 'command = true\nbad' >spec
	run ! tee "$MNT/ctl" <spec
	grep -q '^line 2: ' "$MNT/error"
	[ "$(count_runs)" = 0 ]
}

@test "an open with nothing written does nothing" {
	: >"$MNT/ctl"
	touch "$MNT/ctl"
	[ -z "$(cat "$MNT/ctl" "$MNT/error")" ]
	[ ! -L "$MNT/last" ]
	[ "$(count_runs)" = 0 ]
}

@test "specs as editors save them give the same run" {
	local long
	long=$(printf '%05000d' 7)
	printf '\xef\xbb\xbf  COMMAND = echo %s ; echo b\r\n\tIterations = 1' "$long" >spec
	cp spec "$MNT/ctl"
	[ "$(await 1)" = "done" ]
	[ "$(cat "$MNT/last/iterations/1/stdout")" = "$long"$'\nb' ]
	cmp spec "$MNT/last/spec.ini"
}

@test "a name is reserved once its line is accepted" {
	exec 7>"$MNT/ctl"
	echo 'name = mine' >&7
	run ! bash -c 'echo "name = mine" >"$0"' "$MNT/ctl"
	[[ $output == *"File exists"* ]]
	grep -q '^line 1: the name "mine" is taken' "$MNT/error"
	printf 'command = true\niterations = 1\n' >&7
	exec 7>&-
	[ "$(await mine)" = "done" ]
	run ! submit 'command = true' 'name = mine'
	grep -q '^line 2: the name "mine" is taken' "$MNT/error"
}

@test "a refused spec gives its name back" {
	run ! submit 'name = mine' 'nonsense'
	mount_run 'name = mine' 'command = true' 'iterations = 1'
}

@test "reading the name back submits at once" {
	exec 7<>"$MNT/ctl"
	printf 'name = a-{n}\ncommand = true\niterations = 1' >&7
	read -r name <&7
	[ "$name" = a-1 ]
	[ "$(await a-1)" = "done" ]
	run ! bash -c 'echo "warmup = 1" >&7'
	exec 7>&-
	[ "$(count_runs)" = 1 ]

	run ! bash -c 'exec 3<>"$0"; echo "iterations = 1" >&3; cat <&3' "$MNT/ctl"
	[[ $output == *"Invalid argument"* ]]
	[ "$(cat "$MNT/last/state")" = refused ]
}

@test "numbers step over names that are taken" {
	mount_run 'name = 1' 'command = true' 'iterations = 1'
	[ "$(submit 'command = true' 'iterations = 1')" = 2 ]
	[ "$(submit 'name = {host}.{n}' 'command = true' 'iterations = 1')" = "$(uname -n).3" ]
}

@test "a run has the writer's directory, umask and environment, and nothing of the daemon's" {
	mkdir 'a dir'
	printf '%s\n' 'iterations = 1' 'command = pwd; umask; echo $SECRET; ulimit -n' \
		'prepare = grep -E "Sig(Blk|Ign)" /proc/self/status >signals; exec ls /proc/self/fd >fds' >spec
	stop_mount
	(ulimit -Sn 512 && start_mount)
	(cd "$WORK/a dir" && umask 027 && SECRET=s3cr3t cat ../spec >"$MNT/ctl")
	[ "$(await 1)" = "done" ]
	[ "$(cat "$MNT/last/iterations/1/stdout")" = "$WORK/a dir"$'\n0027\ns3cr3t\n512' ]
	[ "$(cut -f2 "$WORK/a dir/signals" | sort -u)" = 0000000000000000 ]
	# The fourth is that of the directory being listed.
	[ "$(xargs <"$WORK/a dir/fds")" = "0 1 2 3" ]
	[ "$(grep -rl s3cr3t "$STORE")" = "$STORE/1/iterations/1/stdout" ]
}

@test "a writer inside the mount does not deadlock it" {
	cd "$MNT"
	printf '%s\n' 'command = cat help' 'iterations = 1' >ctl
	[ "$(await 1)" = "done" ]
	cmp help last/iterations/1/stdout
}

@test "a spec or a line past its limit is refused by name" {
	{ echo 'command = true' && yes "# $(printf '%01000d' 0)" | head -n 1100; } >spec
	run ! cp spec "$MNT/ctl"
	[[ $output == *"File too large"* ]]
	grep -q 'limit' "$MNT/error"
	printf 'command = echo %070000d\n' 0 >spec
	run ! cp spec "$MNT/ctl"
	[[ $output == *"File too large"* ]]
	grep -q '^line 1: .*limit' "$MNT/error"
}

@test "the 65th open handle is refused by name" {
	run ! bash -c 'for i in $(seq 65); do exec {fd}>"$0" || exit; echo "$i"; done' "$MNT/ctl"
	[ "${lines[63]}" = 64 ]
	[[ ${lines[64]} == *"Too many open files" ]]
	grep -q 'limit of 64 open ctl handles' "$MNT/error"
	mount_run 'command = true' 'iterations = 1'
}

@test "a checker that is killed refuses its spec, and nothing else" {
	exec 7>"$MNT/ctl"
	echo 'command = true' >&7
	kill -KILL "$(pgrep --parent "$(daemon_pid)")"
	eventually grep -q "checker was ended by signal 9" "$MNT/error"
	exec 7>&-
	[ "$(count_runs)" = 0 ]
	mount_run 'command = true' 'iterations = 1'
}
