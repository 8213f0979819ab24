# shellcheck shell=bash
# Mounts for tests; load it after common. In setup, call enter_work_dir and then start_mount or
# start_unprivileged_mount. In teardown, call stop_mount and then leave_work_dir.

need_fuse() {
	[[ -r /dev/fuse && -w /dev/fuse ]] || skip "needs /dev/fuse"
	[ "$(id -u)" = 0 ] || need fusermount3
}

# start_mount [OPTION...]: mounts $MNT on the store $STORE, as this user.
start_mount() {
	need_fuse
	MNT=$WORK/mnt STORE=${STORE:-$WORK/store}
	[[ " $* " == *" --config "* ]] || set -- --config /dev/null "$@"
	as_mounter env SUDO_UID="${SUDO_CALLER:-}" perfmnt mount "$MNT" --store "$STORE" "$@"
}

# Needs root. From here on, in_namespace runs a command in a mount namespace of this test's own,
# which has a /dev/fuse that anybody can open.
start_namespace() {
	need_root
	need_fuse
	need unshare nsenter
	unshare --mount true 2>/dev/null || skip "cannot make a mount namespace"
	mkdir "$WORK/dev"
	# fusermount3 wants its user to have a name.
	{ cat /etc/passwd && echo "perfmnt-test:x:$OTHER_UID:$OTHER_UID::/:/bin/sh"; } >"$WORK/dev.passwd"
	# shellcheck disable=SC2016
	unshare --mount --propagation private sh -c '
		mount -t tmpfs -o size=4k dev "$1" && mknod -m 666 "$1/fuse" c 10 229 &&
		mount --bind "$1/fuse" /dev/fuse && mount --bind "$1.passwd" /etc/passwd &&
		touch "$1.ready" && exec sleep 900' \
		sh "$WORK/dev" >/dev/null 2>&1 3>&- &
	NAMESPACE=$!
	eventually test -e "$WORK/dev.ready"
}

in_namespace() {
	if [ -n "${NAMESPACE:-}" ]; then
		nsenter --target "$NAMESPACE" --mount --wd="$PWD" env -C "$PWD" "$@"
	else
		"$@"
	fi
}

# Like start_mount, but never as root. Reach this mount only through as_mounter.
start_unprivileged_mount() {
	need fusermount3
	if [ "$(id -u)" = 0 ]; then
		start_namespace
		share_programs
		MOUNTER=$OTHER_UID
	fi
	start_mount "$@"
}

# as_mounter COMMAND...: as the user who mounted, and where the mount can be seen.
as_mounter() {
	if [ -n "${MOUNTER:-}" ]; then
		in_namespace setpriv --reuid "$MOUNTER" --regid "$MOUNTER" --clear-groups \
			env HOME="$WORK" "$@"
	else
		in_namespace "$@"
	fi
}

is_mounted() {
	in_namespace grep -qF " $MNT " /proc/self/mountinfo
}

# Unmounts if need be, and fails if a sanitizer found fault with the daemon or a worker.
stop_mount() {
	local status=0
	cd / || return
	if [ -n "${MNT:-}" ] && is_mounted; then
		as_mounter timeout 100 perfmnt unmount "$MNT" || status=1
	fi
	if [ -n "${STORE:-}" ] &&
		in_namespace grep -sqE 'Sanitizer|runtime error|CRITICAL|assertion' "$STORE/.log"; then
		in_namespace cat "$STORE/.log" >&2
		status=1
	fi
	if [ -n "${NAMESPACE:-}" ]; then
		kill "$NAMESPACE"
		wait "$NAMESPACE" || true
		NAMESPACE=
	fi
	return "$status"
}

# The daemon is the one process that holds the store's lock.
daemon_pid() {
	local inode
	inode=$(in_namespace stat -c %i "$STORE/.number")
	awk -v inode=":$inode\$" '$2 == "FLOCK" && $6 ~ inode { print $5; found = 1; exit }
		END { exit !found }' /proc/locks
}

# submit LINE...: writes one spec, and prints the run's name.
submit() {
	# shellcheck disable=SC2016
	as_mounter sh -c 'exec 3<>"$0" && printf "%s\n" "$@" >&3 && read -r name <&3 && echo "$name"' \
		"$MNT/ctl" "$@"
}

# await NAME: prints the run's final state.
await() {
	as_mounter timeout 120 cat "$MNT/runs/$1/wait"
}

# mount_run LINE...: submits a spec and waits until it is done. Sets $RUN to its directory.
mount_run() {
	local name
	name=$(submit "$@") || { as_mounter cat "$MNT/error" >&2; return 1; }
	RUN=$MNT/runs/$name
	[ "$(await "$name")" = "done" ] || { as_mounter cat "$RUN/error" >&2; return 1; }
}

# state_is NAME STATE
state_is() {
	[ "$(as_mounter cat "$MNT/runs/$1/state")" = "$2" ]
}

# submit_gated NAME [LINE...]: a run of one iteration, on every CPU, that lasts until open_gate.
submit_gated() {
	mkfifo -m 666 "$WORK/$1.gate"
	submit "name = $1" "command = cat $WORK/$1.gate" 'iterations = 1' 'cpus = all' "${@:2}" \
		>/dev/null
}

open_gate() {
	timeout 60 tee "$WORK/$1.gate" </dev/null
}

# The supervisor is the daemon's child that has the run's directory open.
supervisor_pid() {
	local pid
	for pid in $(pgrep --parent "$(daemon_pid)"); do
		[ "$(readlink "/proc/$pid/fd/4")" != "$STORE/$1" ] || { echo "$pid" && return; }
	done
	return 1
}

# Zombies count as gone: a container's init may never reap them.
has_gone() {
	! grep -qs '^State:.[^Z]' "/proc/$1/status"
}
