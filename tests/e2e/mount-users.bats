#!/usr/bin/env bats
# Several users on one of root's mounts.
# shellcheck disable=SC2016,SC2030,SC2031
load common
load mount

ANN=60001 BOB=60002 GUEST=60003 AUDITOR=60004 WRITERS=60010 READERS=60011 EXTRA=60012

setup() {
	need_root
	need setpriv
	enter_work_dir
	printf '%s\n' '[access]' "writers = $WRITERS" "readers = $READERS" >conf
	printf '%s\n' 'command = true' 'iterations = 1' >spec
}

teardown() {
	stop_mount
	leave_work_dir
}

start_shared() {
	start_mount --shared --config "$WORK/conf"
}

ann() { setpriv --reuid $ANN --regid $ANN --groups $WRITERS,$EXTRA "$@"; }
bob() { setpriv --reuid $BOB --regid $BOB --groups $WRITERS "$@"; }
guest() { as_user $GUEST "$@"; }
auditor() { setpriv --reuid $AUDITOR --regid $AUDITOR --groups $READERS "$@"; }

# writes USER LINE...
writes() {
	"$1" sh -c 'printf "%s\n" "$@" >"$0"' "$MNT/ctl" "${@:2}"
}

# denied COMMAND...
denied() {
	run ! "$@"
	[[ $output == *"Permission denied"* || $output == *"Operation not permitted"* ]]
}

# refused PATTERN COMMAND...: it gets EPERM for writing Ann's spec, and starts nothing.
refused() {
	run ! "${@:2}" <spec
	[[ $output == *"Operation not permitted"* ]]
	ann grep "$1" "$MNT/error"
	[ -z "$(ls "$MNT/runs")" ]
}

@test "each run has its submitter's ids and groups, and no capabilities" {
	start_shared
	local show='command = grep -E "^(Uid|Gid|Groups|CapPrm)" /proc/self/status'
	writes ann 'name = a' "$show" 'iterations = 1'
	writes bob 'name = b' "$show" 'iterations = 1'
	[ "$(await a)$(await b)" = donedone ]
	[ "$(cat "$MNT/runs/a/iterations/1/stdout")" = "$(ann sh -c "${show#*= }")" ]
	[ "$(cat "$MNT/runs/b/iterations/1/stdout")" = "$(bob sh -c "${show#*= }")" ]
	[ -z "$(find "$STORE/a" ! -uid $ANN -o ! -gid $ANN)" ]
	[ "$(stat -c %a "$STORE" "$STORE/a" | xargs)" = "711 700" ]

	install -m 600 spec secret
	writes ann 'name = c' 'command = cat' 'input = secret' 'iterations = 1' || true
	[ "$(ann cat "$MNT/last/wait")" != "done" ]
	ann grep -q 'Permission denied' "$MNT/last/error"
}

@test "neither user can read, cancel or remove the other's run, whatever the kernel has cached" {
	start_shared
	mkfifo -m 666 a.gate
	writes ann 'name = a' 'command = cat a.gate' 'iterations = 1'
	eventually state_is a running
	for _ in live ended; do
		ann cat "$MNT"/runs/a/{spec.ini,log,rss,tables/samples.tsv} >/dev/null
		for file in spec.ini log rss tables/samples.tsv wait; do
			denied bob cat "$MNT/runs/a/$file"
			denied bob stat "$MNT/runs/a/$file"
		done
		denied bob ls "$MNT/runs/a"
		denied bob cat "$STORE/a/spec.ini"
		denied bob sh -c 'echo cancel >"$0"' "$MNT/runs/a/ctl"
		denied bob rm -r "$MNT/runs/a"
		denied bob rmdir "$MNT/runs/a"
		state_is a "done" || open_gate a
		[ "$(await a)" = "done" ]
	done
	ann rm -r "$MNT/runs/a"
}

@test "root can cancel and remove any run, and a reader can only read it" {
	start_shared
	writes ann 'name = a' 'command = sleep 600'
	auditor grep -q sleep "$MNT/runs/a/spec.ini"
	denied auditor sh -c 'echo cancel >"$0"' "$MNT/runs/a/ctl"
	denied auditor cp spec "$MNT/ctl"
	echo cancel >"$MNT/runs/a/ctl"
	[ "$(auditor cat "$MNT/runs/a/wait")" = cancelled ]
	denied auditor rm -rf "$MNT/runs/a"
	rm -r "$MNT/runs/a"
}

@test "last and error are each user's own" {
	start_shared
	writes ann 'name = a' 'command = true' 'iterations = 1'
	run ! writes bob 'hunter2 = 1'
	ann bash -c 'for _ in {1..200}; do
		[[ $0/last -ef $0/runs/a && ! -s $0/error && ! -e $0/.refused ]] || exit; done' "$MNT" &
	local reader=$!
	bob bash -c 'for _ in {1..200}; do
		read -r a <"$0/error" && read -r b <"$0/last/error" &&
			[[ $a == *hunter2* && $a == "$b" ]] || exit; done' "$MNT"
	wait "$reader"
	run ! guest readlink "$MNT/last"
	[ -z "$(guest cat "$MNT/error")" ]
}

@test "a non-member reads the top-level files, which give nothing away, and cannot submit" {
	start_shared
	writes ann 'name = a' 'command = echo hunter2' 'iterations = 1' '[env]' 'A = hunter2'
	[ "$(await a)" = "done" ]
	guest cat "$MNT"/{index,metrics.prom,counters,host,events,help} >seen
	grep -q 'run="a"' seen
	run ! grep hunter2 seen
	denied guest cp spec "$MNT/ctl"
	guest grep -q "join group $WRITERS" "$MNT/error"
	share_programs
	run -1 guest perfmnt unmount "$MNT"
	is_mounted
}

@test "without writers only root submits, and without --shared only root gets in" {
	start_mount --shared
	denied ann cp spec "$MNT/ctl"
	mount_run 'command = true' 'iterations = 1'
	denied auditor ls "$RUN"
	stop_mount
	start_mount --config "$WORK/conf"
	denied ann cat "$MNT/index"
}

@test "under sudo the caller submits and reads their own runs, and nobody else gets in" {
	SUDO_CALLER=$ANN start_mount --config conf
	mount_run 'name = roots' 'command = true' 'iterations = 1'
	writes ann 'name = a' 'command = id -u' 'iterations = 1'
	[ "$(ann cat "$MNT/last/wait" "$MNT/last/iterations/1/stdout")" = $'done\n'$ANN ]
	denied ann cat "$MNT/runs/roots/spec.ini"
	denied ann rm -r "$MNT/runs/roots"
	denied bob cat "$MNT/index"
	denied bob cat "$MNT/runs/a/spec.ini"
	denied bob cp spec "$MNT/ctl"
	ann rm -r "$MNT/runs/a"
}

@test "one user cannot attach to another's process" {
	start_shared
	setpriv --reuid $BOB --regid $BOB --clear-groups sleep "600.$$" 3>&- &
	local target=$!
	eventually grep -qx sleep "/proc/$target/comm"
	for what in "$target" "sleep 600\\.$$"; do
		writes ann "attach = $what" 'duration = 20ms' || true
		ann cat "$MNT/last/wait" >>states
		ann cat "$MNT/last/error"
	done
	writes bob "attach = $target" 'duration = 20ms'
	bob cat "$MNT/last/wait" >>states
	kill "$target"
	[[ $(xargs <states) =~ ^(failed|refused)\ failed\ done$ ]]
}

@test "a writer that is set-id, not dumpable or not the opener is refused" {
	need_python ctypes
	start_shared
	refused set-id setpriv --ruid $BOB --euid $ANN --regid $ANN --groups $WRITERS tee "$MNT/ctl"
	refused set-id setpriv --reuid $ANN --rgid $BOB --egid $ANN --groups $WRITERS tee "$MNT/ctl"
	refused 'not dumpable' ann "$PYTHON" -c 'import ctypes, os, sys
fd = os.open(sys.argv[1], os.O_WRONLY)
ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)
os.write(fd, b"command = true\n")' "$MNT/ctl"

	# The opener is Ann for a moment, and the writers are not.
	for change in 'os.setresuid(0, 0, 0)' "os.setresuid($BOB, $BOB, $BOB)" \
		"os.setgroups([]); os.setresuid($ANN, $ANN, $ANN)"; do
		refused 'differ from those that opened' "$PYTHON" -c "import ctypes, os, socket, sys
ours, theirs = socket.socketpair()
os.setgroups([$WRITERS])
os.setresgid($ANN, $ANN, $ANN)
if os.fork() == 0:
    os.setresuid($ANN, $ANN, $ANN)
    ctypes.CDLL(None).prctl(4, 1, 0, 0, 0)
    socket.send_fds(theirs, [b'.'], [os.open(sys.argv[1], os.O_WRONLY)])
    os._exit(0)
os.wait()
fd = socket.recv_fds(ours, 1, 1)[1][0]
$change
os.write(fd, b'command = true\n')" "$MNT/ctl"
	done
}

@test "a writer in a sandbox is refused" {
	need unshare chroot
	unshare --mount --pid --net --fork true || skip "cannot make namespaces"
	start_namespace
	start_shared
	local as_ann=(setpriv --reuid "$ANN" --regid "$ANN" --groups "$WRITERS")
	sandboxed() {
		run ! in_namespace "${@:2}" tee "$MNT/ctl" <spec
		[[ $output == *"Operation not permitted"* ]]
		in_namespace "${as_ann[@]}" grep "$1.*confined = yes" "$MNT/error"
	}
	sandboxed 'mount namespace' unshare --mount "${as_ann[@]}"
	sandboxed 'pid namespace' unshare --pid --fork "${as_ann[@]}"
	sandboxed 'network namespace' unshare --net "${as_ann[@]}"
	if ann unshare --map-current-user true; then
		sandboxed 'user namespace' "${as_ann[@]}" unshare --map-current-user
	fi
	if grep -q '^NoNewPrivs:.0' /proc/self/status; then
		sandboxed no_new_privs "${as_ann[@]}" --no-new-privs
	fi
	sandboxed 'fewer capabilities' "${as_ann[@]}" --bounding-set -chown
	sandboxed 'seccomp filter' "$WORKLOADS/no-perf" "${as_ann[@]}"
	mkdir jail
	in_namespace mount --rbind / jail
	sandboxed 'root directory' chroot jail "${as_ann[@]}"
	in_namespace umount --lazy jail
	[ -z "$(in_namespace ls "$MNT/runs")" ]
}

@test "events starts no worker for a set-id or confined reader" {
	start_shared
	denied setpriv --reuid $GUEST --rgid $GUEST --egid $EXTRA --clear-groups cat "$MNT/events"
	denied setpriv --reuid $GUEST --regid $GUEST --clear-groups --bounding-set -chown \
		sh -c 'ls -l "$0" >/dev/null 2>&1 && cat "$0/events"' "$MNT"
	guest grep -q task-clock "$MNT/events"
}

@test "a daemon without CAP_SYS_PTRACE, as in a container, still serves other users" {
	need_fuse
	MNT=$WORK/mnt STORE=$WORK/store
	setpriv --bounding-set -sys_ptrace perfmnt mount "$MNT" --store "$STORE" --shared --config conf
	ann cp spec "$MNT/ctl"
	[ "$(await 1)" = "done" ]
}

@test "confined = yes lets a writer in a sandbox submit" {
	echo 'confined = yes' >>conf
	start_shared
	ann setpriv --no-new-privs cp spec "$MNT/ctl"
	[ "$(await 1)" = "done" ]
}

@test "a link, FIFO or huge file in one's own run exposes nothing and stalls nothing" {
	start_shared
	mkdir -m 700 private
	echo 'mean 424242' >private/secret
	writes ann 'name = a' 'command = true' 'iterations = 1'
	[ "$(await a)" = "done" ]
	ln private/secret "$STORE/a/hard"
	ann sh -ec 'cd "$0" && rm -r summary info progress tables results/default/*
		ln -s "$1/secret" summary; ln -s "$1" tables; ln -s "$1/secret" results/default/wall_seconds
		mkfifo info results/default/cpu_seconds
		truncate -s 200G progress results/default/user_seconds' "$STORE/a" "$WORK/private"
	stop_mount
	start_shared

	for file in summary tables/secret hard info results/default/wall_seconds; do
		run -1 ann timeout 20 cat "$MNT/runs/a/$file"
		[[ $output == *"No such file"* ]]
	done
	[ "$(ann stat -c %s "$MNT/runs/a/progress")" = $((200 << 30)) ]
	timeout 20 grep -q '^a	done	.*	NA	NA	NA	NA	NA$' "$MNT/index"
	run -1 timeout 20 grep 424242 "$MNT/metrics.prom"
	ann rm -r "$MNT/runs/a"
	[ ! -e "$STORE/a" ]
	[ "$(cat "$WORK/private/secret")" = 'mean 424242' ]
}

@test "a file that becomes a link after it was opened exposes nothing" {
	start_shared
	install -m 600 conf secret
	writes ann 'name = a' 'command = true' 'iterations = 1'
	[ "$(await a)" = "done" ]
	# A small file would be in the kernel's cache from its open on.
	ann truncate -s 1M "$STORE/a/large"
	run ! ann sh -c 'exec <"$0/runs/a/large"; ln -sf "$PWD/secret" "$1/a/large"; cat' \
		"$MNT" "$STORE"
	[[ $output == *"Stale file handle"* ]]
	[[ $output != *writers* ]]
}

@test "a user who stops their own workers holds up nobody else" {
	start_shared
	writes ann 'name = a' 'command = sleep 600'
	eventually state_is a running
	ann kill -STOP "$(supervisor_pid a)"
	ann sh -c 'exec >"$0"; echo "name = b"; kill -STOP "$(pgrep -n -u "$2" -P "$1")"
		touch stopped; echo "command = true"' "$MNT/ctl" "$(daemon_pid)" $ANN 3>&- &
	local writer=$!
	eventually test -e stopped
	writes bob 'name = c' 'command = true' 'iterations = 1'
	state_is c queued
	run ! has_gone "$writer"
	kill -CONT "$(pgrep -n -u $ANN -P "$(daemon_pid)")"
	wait "$writer"
	echo cancel | tee "$MNT"/runs/{b,a}/ctl
	[ "$(await a)" = cancelled ]
	[ "$(await c)" = "done" ]
}

@test "an unfinished run is recovered with its owner's rights" {
	start_shared
	writes ann 'name = a' 'command = sleep 600'
	eventually state_is a running
	local daemon supervisor
	daemon=$(daemon_pid) supervisor=$(supervisor_pid a)
	kill -STOP "$daemon"
	kill -KILL "$supervisor" "$daemon"
	eventually has_gone "$daemon"
	cp conf roots
	ann ln -sf "$WORK/roots" "$STORE/a/tables/samples.tsv"
	start_shared
	[[ $(await a) =~ interrupted|failed ]]
	[ -z "$(find "$STORE/a" ! -uid $ANN)" ]
	cmp conf roots
}
