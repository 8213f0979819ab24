#!/usr/bin/env bats
# The unit under a real systemd: a user's manager, in namespaces and a new cgroup of its own.
load ../e2e/common
load ../e2e/mount

start_manager() {
	local parent
	parent=$(findmnt -n -t cgroup2 -o TARGET -f)$(sed -n 's/^0:://p' /proc/self/cgroup)
	mkdir "$parent/${WORK##*/}" || skip "cannot make a cgroup"
	CGROUP=$parent/${WORK##*/}

	export XDG_RUNTIME_DIR=/run/user SYSTEMD_UNIT_PATH=$WORK/units
	unset DBUS_SESSION_BUS_ADDRESS
	in_namespace sh -ec 'mount -t tmpfs run /run && mkdir -p /run/user /run/systemd/system'
	# shellcheck disable=SC2016 # for the inner shell
	in_namespace env HOME="$WORK" sh -ec 'echo $$ >"$0/cgroup.procs" && echo $$ >manager.pid
		mount --bind "$0" /sys/fs/cgroup
		exec unshare --cgroup /lib/systemd/systemd --user --log-target=console' "$CGROUP" >log 2>&1 3>&- &
	eventually control list-units
}

control() {
	in_namespace systemctl --user "$@" >/dev/null
}

property() {
	in_namespace systemctl --user show --value -p "$1" perfmnt
}

# has PROPERTY VALUE
has() {
	[ "$(property "$1")" = "$2" ]
}

setup() {
	need systemctl
	enter_work_dir
	start_namespace
	MNT=$WORK/mnt STORE=$WORK/store
	mkdir units
	touch perfmnt.conf
	printf '[Unit]\n' | tee units/{default,basic}.target >/dev/null
	sed -e "s|@bindir@|$BUILD|" -e '/^RequiresMountsFor/d' \
		-e "s| /perfmnt | $MNT --store $STORE --config $WORK/perfmnt.conf |" \
		"$ROOT/etc/perfmnt.service.in" >units/perfmnt.service
	start_manager
}

teardown() {
	if [ -s manager.pid ]; then
		control stop perfmnt || true
		kill -KILL "$(cat manager.pid)"
	fi
	[ -z "${CGROUP:-}" ] || eventually find "$CGROUP" -type d -delete
	stop_mount && leave_work_dir
}

# A run whose third iteration lasts.
start_long_run() {
	# shellcheck disable=SC2016 # for the command's shell
	submit 'name = long' 'iterations = 5' 'cleanup = touch cleaned' \
		'command = [ $PERFMNT_ITERATION -lt 3 ] || { echo $$ >benchmark.pid; exec sleep 500; }'
	eventually test -s benchmark.pid
}

interrupted_with_two_iterations() {
	[ "$(cat "$STORE/long/state")" = interrupted ]
	[ "$(field "$STORE/long/results/default/wall_seconds" n)" = 2 ]
	[ ! -e "/proc/$(cat benchmark.pid)/exe" ]
}

@test "the mount answers once the service has started, and a stop interrupts runs in good order" {
	control start perfmnt
	MOUNTER=$OTHER_UID as_mounter cat "$MNT/index"
	start_long_run
	control stop perfmnt
	has Result success
	run ! is_mounted
	interrupted_with_two_iterations
	[ -e cleaned ]
}

@test "after a crash the service starts again, and recovers the run" {
	control start perfmnt
	start_long_run
	kill -KILL "$(property MainPID)"
	eventually has NRestarts 1
	eventually has SubState running
	interrupted_with_two_iterations
	mount_run 'command = true' 'iterations = 1'
}

@test "a bad perfmnt.conf fails the start, and is not tried again" {
	echo nonsense >perfmnt.conf
	run ! control start perfmnt
	has ActiveState failed
	has ExecMainStatus 2
	has NRestarts 0
}
