# shellcheck shell=bash
# For the fault tests; load it after common and mount.

# drive SCRIPT ARGUMENT...: runs a driver, which mounts $MNT itself, and shows what it found.
drive() {
	local status=0
	need_fuse
	need "$PYTHON"
	MNT=$WORK/mnt STORE=$WORK/store
	"$PYTHON" -B "$ROOT/tests/e2e/$1" "$WORK" "${@:2}" >"$WORK/found" 3>&- || status=$?
	sed 's/^/# /' "$WORK/found" >&3
	return "$status"
}

# check_ended RUN: fails unless the run's files agree. Prints its number of measured iterations.
check_ended() {
	in_namespace env PYTHONPATH="$ROOT/tests/e2e" "$PYTHON" -B -c '
import sys, drivers
print(len(drivers.check_ended(drivers.Path(sys.argv[1]))))' "$1"
}

# Needs root. Mounts on a store that has 1 MiB, all to itself.
start_mount_on_small_disk() {
	need "$PYTHON"
	start_namespace
	mkdir "$WORK/disk"
	in_namespace mount -t tmpfs -o size=1m,mode=755"${1:+,$1}" disk "$WORK/disk"
	STORE=$WORK/disk/store
	start_mount
}

# fills_up_at ITERATION PAGES [LINE...]: a run whose disk has only PAGES left from then on. It
# must fail for that reason, keep what was complete, and be removable.
fills_up_at() {
	local name kept filler=$WORK/disk/filler
	name=$(submit 'command = echo output' 'iterations = 100000' "${@:3}" \
		"prepare = echo \$PERFMNT_ITERATION >$WORK/begun; [ \$PERFMNT_ITERATION != $1 ] || \\" \
		"{ cat /dev/zero >$filler; truncate -s -$(($2 * $(getconf PAGESIZE))) $filler; }")
	[ "$(await "$name")" = failed ]
	in_namespace grep 'No space left on device' "$MNT/runs/$name/error"
	kept=$(check_ended "$MNT/runs/$name")
	((kept >= $(cat "$WORK/begun") - 1 && kept >= $1 - 1))
	in_namespace grep -P "^$name\tfailed\t" "$MNT/index"
	in_namespace rm -r "$MNT/runs/$name" "$filler"
	in_namespace test ! -e "$STORE/$name"
}
