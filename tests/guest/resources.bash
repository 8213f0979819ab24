# shellcheck shell=bash
# For the tests of limits and of `isolate`; load it after common, mount and cgroups.
CGROUPS=/sys/fs/cgroup

# delegate NAME: a cgroup of the user's own, as systemd makes it. Sets GROUP.
delegate() {
	GROUP=$CGROUPS/$1
	echo '+cpu +memory' >"$CGROUPS/cgroup.subtree_control"
	mkdir "$GROUP"
	chown "$OTHER_UID" "$GROUP" "$GROUP"/cgroup.{procs,subtree_control,threads}
}

no_cgroup_is_left() {
	[ -z "$(find "$CGROUPS" -name 'perfmnt-*')" ]
}

# cpus_of PID...
cpus_of() {
	local files=("${@/#//proc/}")
	awk '/^Cpus_allowed_list/ { printf "%s%s", gap, $2; gap = " " }' "${files[@]/%//status}"
}

# Programs with every kind of affinity that a run on CPUs 2-3 can meet. Sets BYSTANDERS.
start_bystanders() {
	local cpus
	BYSTANDERS=()
	for cpus in 0-3 0 1-2 3; do
		taskset -c "$cpus" sleep 9000 3>&- &
		BYSTANDERS+=($!)
	done
	eventually affinities_are_restored
}

affinities() {
	cpus_of 1 "${BYSTANDERS[@]}"
}

affinities_are_restored() {
	[ "$(affinities)" = '0-3 0-3 0 1-2 3' ]
}

nothing_is_left() {
	no_cgroup_is_left && affinities_are_restored && ! pgrep -f 'worker keep|perfmnt-launcher|^sleep 777$'
}

# kill_at_random COUNT: kills a run's processes at some moment, through `perfmnt run` and a mount.
kill_at_random() {
	local i victim supervisor keeper pids victims=(supervisor keeper launcher both daemon)
	local spec=('collect = none' 'cpus = 2-3' 'memory-limit = 32MiB' 'cpu-limit = 0.5' 'isolate = yes'
		'iterations = 4' 'command = sleep 777 & sleep 0.1')
	printf '%s\n' "${spec[@]}" >spec.ini
	SUDO_CALLER=$OTHER_UID start_mount

	for ((i = 0; i < $1; i++)); do
		victim=${victims[i % 5]}
		if [[ $victim == daemon ]] || ((i % 2)); then
			as_user "$OTHER_UID" cp spec.ini "$MNT/ctl"
			supervisor=$(pgrep -f 'worker supervise' | head -n 1)
		else
			perfmnt run spec.ini -o "r$i" >/dev/null 2>&1 3>&- &
			supervisor=$!
		fi
		sleep "0.$((RANDOM % 10))$((RANDOM % 10))"
		keeper=$(pgrep -x perfmnt-keeper) || true
		case $victim in
		supervisor) pids=$supervisor ;;
		keeper) pids=$keeper ;;
		launcher) pids=$(pgrep -x perfmnt-launch) || true ;;
		both) pids="$keeper $supervisor" ;;
		daemon) pids=$(daemon_pid) ;;
		esac
		echo "kill $i: $victim"
		# shellcheck disable=SC2086 # none, one or several
		kill -KILL $pids 2>/dev/null || true
		eventually has_gone "$supervisor"
		[ "$victim" != daemon ] || SUDO_CALLER=$OTHER_UID start_mount
		# With no process of perfmnt's left, the next one undoes the changes.
		[ "$victim" != both ] || ((i % 2)) || perfmnt check - <<<'command = true' >/dev/null
		eventually nothing_is_left
	done
}
