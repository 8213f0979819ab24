#!/usr/bin/env bats
# Crashes, full disks and damaged files. tests/optional has the long versions.

load common
load mount
load faults

setup() { enter_work_dir; }
teardown() { stop_mount && leave_work_dir; }

@test "any of the four processes can be killed at any moment, alone or together" {
	drive kills.py 15 1
}

@test "32 readers and 8 writers get no torn read, and no lost or doubled run" {
	drive soak.py 1
}

@test "a full disk fails the run with that reason, keeps what was complete, and allows rm -r" {
	start_mount_on_small_disk
	fills_up_at 3 0
	fills_up_at 3 12
	fills_up_at 5 0 'keep-iterations = 1' 'on-failure = continue'
	mount_run 'command = true' 'iterations = 1'
}

@test "a run that is killed on a full disk is recovered" {
	start_mount_on_small_disk
	submit 'name = a' 'command = true' 'iterations = 5' \
		"prepare = [ \$PERFMNT_ITERATION != 4 ] || { cat /dev/zero >disk/filler; touch full; sleep 900; }"
	eventually test -e full
	local daemon
	daemon=$(daemon_pid)
	kill -STOP "$daemon"
	kill -KILL "$(supervisor_pid a)" "$daemon"
	eventually has_gone "$daemon"
	start_mount
	[ "$(await a)" = interrupted ]
	[ "$(check_ended "$MNT/runs/a")" = 3 ]
}

@test "a store that has run out of inodes fails the run with that reason" {
	start_mount_on_small_disk nr_inodes=120
	submit 'name = a' 'command = true' 'iterations = 100'
	[ "$(await a)" = failed ]
	in_namespace grep 'No space left on device' "$MNT/runs/a/error"
	in_namespace perfmnt compare "$MNT/runs/a" "$MNT/runs/a"
	in_namespace rm -r "$MNT/runs/a"
	mount_run 'command = true' 'iterations = 1'
}

@test "each thread or process that a limit refuses is an error with the way out" {
	need_root
	need prlimit
	share_programs
	# LeakSanitizer needs a thread of its own at the exit.
	export ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0
	# The limit counts all of a user's processes, zombies too, so each try has a user of its own.
	local uid=$((100000 + 10 * $$)) limit
	printf '%s\n' 'command = true' 'iterations = 1' '[profile]' >spec.ini
	for limit in 1 2 3 4 5 6 7 8; do
		run as_user "$((uid + limit))" prlimit --core=0 --nproc="$limit" perfmnt run spec.ini -o "r$limit"
		((status != 0)) || break
		((status == 1))
		[[ $output == *"Resource temporarily unavailable; raise \`ulimit -u\`"* ]]
		((limit == 1)) || [ "$(cat "r$limit/state")" = failed ]
		((limit == 1)) || grep -q 'ulimit -u' "r$limit/error"
	done
	((status == 0 && limit > 3))

	run -1 as_user "$uid" prlimit --core=0 --nproc=1 perfmnt spikes "$DATA"/optrack/*18
	[[ $output == *"cannot start a thread"*"ulimit -u"* ]]
}

@test "unmounting under load ends every run, reader and writer, and loses no accepted run" {
	need "$PYTHON"
	start_mount
	local clients=() name
	submit 'name = long' 'cpus = all' 'iterations = 100000' \
		"command = echo \$PERFMNT_ITERATION >>begun"
	for _ in 1 2 3; do
		await long >>answers 3>&- &
		clients+=($!)
		while cat "$MNT"/{index,runs/long/{progress,summary}} >/dev/null; do sleep 0.01; done 3>&- &
		clients+=($!)
		while test -e "$MNT/index" && submit 'command = true' >>accepted; do sleep 0.1; done 3>&- &
		clients+=($!)
	done
	eventually awk 'END { exit NR < 6 }' accepted begun
	eventually awk 'END { exit NR < 6 }' accepted
	timeout 100 perfmnt unmount "$MNT"
	wait "${clients[@]}" || true
	[ "$(uniq -c answers | xargs)" = "3 interrupted" ]

	rm -f "$MNT/ctl"
	start_mount
	(($(check_ended "$MNT/runs/long") >= $(wc -l <begun) - 1))
	while read -r name; do state_is "$name" interrupted; done <accepted
	run ! grep -E 'queued|running' "$MNT/index"
}

@test "cut and corrupted files hide no run, and never change a comparison" {
	drive damage.py 1 1
}

@test "an archived run appears in another store, and compare reads it where it lies" {
	start_mount
	mount_run 'name = sizes' 'command = head -c {n} /dev/zero' 'iterations = 3' \
		'[params]' 'n = 1' 'n = 1000'
	(cd "$MNT/runs" && perfmnt compare sizes) >expected
	tar -C "$MNT/runs" -czf sizes.tgz sizes
	stop_mount
	cd "$WORK"
	rm -r store

	STORE=$WORK/elsewhere
	mkdir "$STORE"
	tar -C "$STORE" -xzf sizes.tgz
	(cd "$STORE" && perfmnt compare sizes) | diff expected -
	start_mount
	grep -P '^sizes\tdone\t' "$MNT/index"
	tar -C "$MNT/runs" --compare -zf sizes.tgz
	(cd "$MNT/runs" && perfmnt compare sizes) | diff expected -
	perfmnt compare "$STORE/sizes" "$MNT/runs/sizes" | grep -F 'n=1000'
}
