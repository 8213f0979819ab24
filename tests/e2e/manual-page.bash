# shellcheck shell=bash
# What the script of a page's examples starts with. MNT and STORE stand for /perfmnt and its store.
set -e

# An example must not change the machine that tests it.
sudo() {
	if [ "$1" != perfmnt ]; then
		echo "mark this block as not tested: it has sudo $1" >&2
		exit 1
	fi
	"$@"
}

perfmnt() {
	local store=${STORE:?}

	if [[ $1 == @(mount|unmount) && ${2:--} == -* ]]; then
		set -- "$1" "$MNT" "${@:2}"
	fi
	if [ "$1" = mount ]; then
		if [ "$2" != "$MNT" ]; then
			store=$(mktemp -d "$STORE.XXXXXX")
		elif mountpoint -q "$MNT"; then
			command perfmnt unmount "$MNT"
		fi
		[[ " $* " == *" --store "* ]] || set -- "$@" --store "$store"
		[[ " $* " == *" --config "* ]] || set -- "$@" --config /dev/null
	fi
	command perfmnt "$@"
}

# start_block LINE NEED...: whether this machine has what the block needs.
start_block() {
	local need

	echo "== line $1"
	for need in "${@:2}"; do
		case $need in
		root) [ "$(id -u)" = 0 ] ;;
		*) command -v "$need" >/dev/null ;;
		esac || {
			echo "skipped line $1, which needs $need"
			return 1
		}
	done
}

# run_once SPEC: one iteration of each variant is too few to pass a gate, so only the state counts.
run_once() {
	local run status=0

	run=$(mktemp -d run.XXXXXX)
	perfmnt run - --set iterations=1 -o "$run" <<<"$1" || status=$?
	grep -x "done" "$run/state"
	[[ $status == 0 || -e $run/gate ]]
}

# `echo >ctl` and `cat wait` exit with 0 whatever became of the run. Each fault is printed once.
new_faults() {
	local state

	mountpoint -q "$MNT" || return 0
	touch "$STORE.seen"
	{
		cat "$MNT/error"
		for state in "$MNT"/runs/*/state; do
			if grep -sqx failed "$state"; then grep -H '' "${state%state}error"; fi
		done
	} | grep -vxFf "$STORE.seen" | tee -a "$STORE.seen"
}

expect_success() {
	! new_faults | grep .
}

expect_failure() {
	new_faults | grep .
}
