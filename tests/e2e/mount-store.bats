#!/usr/bin/env bats
# Mounting and unmounting, and what the store keeps through both and through crashes.
# shellcheck disable=SC2016,SC2030,SC2031
load common
load mount

setup() {
	enter_work_dir
}

teardown() {
	stop_mount
	leave_work_dir
}

# A run that has two complete iterations, and whose third has written its pid and hangs.
submit_hanging() {
	submit "name = $1" 'iterations = 5' 'cpus = all' \
		'command = [ $PERFMNT_ITERATION -lt 3 ] || { echo $$ >pid; exec sleep 600; }'
	eventually test -s "$WORK/pid"
}

kept_two_iterations() {
	[ "$(field "$MNT/runs/$1/results/default/wall_seconds" n)" = 2 ]
	eventually has_gone "$(cat "$WORK/pid")"
}

holds_open() {
	find "/proc/$1/fd" -lname "$2" | grep -q .
}

@test "unmount interrupts live runs, answers waiters, and returns when the daemon has gone" {
	start_mount
	submit_hanging a
	submit 'name = b' 'command = true'
	cat "$MNT/runs/a/wait" >answer 2>&1 3>&- &
	local waiter=$! daemon
	daemon=$(daemon_pid)
	eventually holds_open "$waiter" '*/wait'
	perfmnt unmount "$MNT"
	run ! daemon_pid
	eventually has_gone "$daemon"
	run ! is_mounted
	wait "$waiter"
	[ "$(cat answer "$STORE/a/state" "$STORE/b/state" | uniq)" = interrupted ]
	start_mount
	kept_two_iterations a
}

@test "SIGTERM and plain umount end the daemon too" {
	need_fuse
	MNT=$WORK/mnt STORE=$WORK/store
	perfmnt mount -f "$MNT" --store "$STORE" --config /dev/null 2>log 3>&- &
	local daemon=$!
	eventually is_mounted
	mount_run 'command = true' 'iterations = 1'
	kill "$daemon"
	wait "$daemon"
	run ! is_mounted
	grep -q "unmounted $MNT" log

	start_mount
	daemon=$(daemon_pid)
	if [ "$(id -u)" = 0 ]; then umount "$MNT"; else fusermount3 -u "$MNT"; fi
	eventually has_gone "$daemon"
}

@test "numbers only rise, through removals and remounts" {
	start_mount
	mount_run 'command = true' 'iterations = 1'
	mount_run 'command = true' 'iterations = 1'
	rm -r "$MNT/runs/2"
	stop_mount
	start_mount
	[ "$(submit 'command = true' 'iterations = 1')" = 3 ]
	state_is 1 "done"
}

@test "a store has one daemon, and a directory one mount" {
	start_mount
	run -1 perfmnt mount other --store "$STORE"
	[[ $output == *"another perfmnt uses the store"* ]]
	run -1 perfmnt mount "$MNT" --store other-store
	[[ $output == *"already mounted"* ]]
	run -1 perfmnt mount other --store other/store
	[[ $output == *"lie within each other"* ]]
	run -1 perfmnt unmount other
	[[ $output == *"not mounted"* ]]
	mkdir -m 777 open
	run -1 perfmnt mount other --store open
	[[ $output == *"others can write"* ]]
	printf '[access]\nwriter = 0\n' >conf
	run -2 perfmnt mount other --store other-store --config conf
	[[ $output == *'conf: line 2: '*'did you mean "[access] writers"?' ]]
}

@test "a mount takes over from a daemon that was killed" {
	start_mount
	submit_hanging a
	submit 'name = b' 'command = true'
	kill -KILL "$(daemon_pid)"
	eventually sh -c '! stat -f "$0" >/dev/null 2>&1' "$MNT"
	start_mount
	[ "$(grep -cF " $MNT " /proc/self/mountinfo)" = 1 ]
	state_is a interrupted
	state_is b interrupted
	kept_two_iterations a
}

@test "unmount clears a dead mount" {
	start_mount
	kill -KILL "$(daemon_pid)"
	perfmnt unmount "$MNT"
	run ! is_mounted
}

@test "a run is recovered after its daemon and its supervisor were both killed" {
	start_mount
	submit_hanging a
	local daemon supervisor
	daemon=$(daemon_pid) supervisor=$(supervisor_pid a)
	kill -STOP "$daemon"
	kill -KILL "$supervisor" "$daemon"
	eventually has_gone "$daemon"
	[ "$(cat "$STORE/a/state")" = running ]
	start_mount
	state_is a interrupted
	grep -q 'went down' "$MNT/runs/a/error"
	kept_two_iterations a
}

@test "a supervisor that is killed fails its run alone" {
	start_mount
	submit_hanging a
	submit 'name = b' 'command = true' 'iterations = 1'
	kill -KILL "$(supervisor_pid a)"
	[ "$(await a)" = failed ]
	grep -q 'supervisor was ended by signal 9' "$MNT/runs/a/error"
	kept_two_iterations a
	[ "$(await b)" = "done" ]
}

@test "a run that is unpacked into a store appears" {
	start_mount
	mount_run 'name = 17' 'command = true' 'iterations = 2'
	tar -C "$MNT/runs" -cf 17.tar 17
	stop_mount
	STORE=$WORK/second
	mkdir "$STORE"
	tar -C "$STORE" -xf "$WORK/17.tar"
	start_mount
	diff -r "$MNT/runs/17" "$WORK/store/17"
	[ "$(submit 'command = true' 'iterations = 1')" = 18 ]

	cp -a "$STORE/17" "$STORE/copy"
	[ "$(await copy)" = "done" ]
	rm -r "$STORE/17"
	[ "$(cut -f1 "$MNT/index" | xargs)" = "name 18 copy" ]
}

@test "a damaged run is reported, hides no other, and can be removed" {
	start_mount
	mount_run 'command = true' 'iterations = 1'
	stop_mount
	cp -a "$STORE/1" "$STORE/garbled"
	cp -a "$STORE/1" "$STORE/cut"
	head -c 300 /dev/urandom | tee "$STORE"/garbled/{state,info} >"$STORE/garbled/progress"
	rm "$STORE"/cut/{state,error}
	mkdir "$STORE/no-run"
	start_mount
	[ "$(cut -f1,2 "$MNT/index" | sort | xargs)" = "1 done cut failed garbled failed name state" ]
	for name in garbled cut; do
		[ "$(await "$name")" = failed ]
		grep -q damaged "$MNT/runs/$name/error"
		rm -r "$MNT/runs/$name"
	done
	[ "$(ls "$MNT/runs")" = 1 ]
	[ -d "$STORE/no-run" ]
}

@test "a full store refuses specs with that reason, and rm -r makes room" {
	start_namespace
	mkdir disk
	in_namespace mount -t tmpfs -o size=2m,mode=755 disk disk
	STORE=$WORK/disk/store
	start_mount
	mount_run 'command = head -c 900000 /dev/zero' 'iterations = 1'
	run ! in_namespace cp /dev/zero disk/filler
	run ! submit 'command = true'
	in_namespace grep -q 'No space left on device' "$MNT/error"
	in_namespace rm -r "$RUN"
	mount_run 'command = true' 'iterations = 1'
}

@test "a plain user mounts, runs, takes over a dead mount, removes and unmounts" {
	start_unprivileged_mount
	mount_run 'command = id -u; mkdir -m 555 {files}/closed' 'iterations = 1'
	[ "$(as_mounter cat "$RUN/iterations/1/stdout")" = "$(as_mounter id -u)" ]
	local daemon
	daemon=$(daemon_pid)
	kill -KILL "$daemon"
	eventually has_gone "$daemon"
	start_mount
	as_mounter rm -r "$RUN"
	run -2 as_mounter perfmnt mount other --store other-store --shared
	[[ $output == *"only root"* ]]
	as_mounter perfmnt unmount "$MNT"
	run ! is_mounted
}

@test "a plain user's store is under XDG_STATE_HOME" {
	start_unprivileged_mount
	as_mounter perfmnt unmount "$MNT"
	as_mounter env -u PERFMNT_STORE XDG_STATE_HOME="$WORK/state" perfmnt mount "$MNT" --config /dev/null
	mount_run 'command = true' 'iterations = 1'
	[ -s "$WORK/state/perfmnt/1/summary" ]
}

@test "without /dev/fuse, the error points to perfmnt run" {
	start_namespace
	run -1 in_namespace unshare --mount sh -c \
		'mount -t tmpfs dev /dev && mknod /dev/null c 1 3 && perfmnt mount mnt --store store'
	[[ $output == *"/dev/fuse: No such file"*"perfmnt run"* ]]
}

@test "mount(8) mounts it by type, and from fstab" {
	need mount.fuse3
	start_namespace
	share_programs
	MNT=$WORK/mnt STORE=$WORK/store
	mkdir "$MNT"
	printf '[access]\nwriters = %s\n' "$OTHER_UID" >conf
	# mount(8) gives its helper no PATH.
	in_namespace mount --bind bin /usr/local/bin
	in_namespace mount -t fuse.perfmnt "$STORE" "$MNT" -o "allow_other,config=$WORK/conf"
	MOUNTER=$OTHER_UID mount_run 'command = true' 'iterations = 1'
	in_namespace perfmnt unmount "$MNT"

	echo "$STORE $MNT fuse.perfmnt defaults,nofail,allow_other,config=$WORK/conf 0 0" >fstab
	in_namespace timeout 60 perfmnt "$STORE" "$MNT" -f -n -s -v -o rw
	run ! is_mounted
	in_namespace mount --fstab fstab --all
	in_namespace mount --fstab fstab --all
	MOUNTER=$OTHER_UID state_is 1 "done"
	run -2 perfmnt "$STORE" "$MNT" -o rw,nonsense
	[[ $output == *'unknown mount option "nonsense"'* ]]
}

@test "in the foreground it tells a service manager when it is ready" {
	need_fuse
	need_python socket
	MNT=$WORK/mnt STORE=$WORK/store
	"$PYTHON" - "$MNT" "$STORE" <<-'END'
		import os, socket, subprocess, sys
		manager = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
		manager.bind("notify")
		manager.settimeout(60)
		daemon = subprocess.Popen(
		    ["perfmnt", "mount", "-f", sys.argv[1], "--store", sys.argv[2], "--config", "/dev/null"],
		    env=os.environ | {"NOTIFY_SOCKET": os.path.abspath("notify")})
		assert manager.recv(100) == b"READY=1"
		assert "ctl" in os.listdir(sys.argv[1])
		daemon.terminate()
		assert daemon.wait() == 0
	END
}

@test "a store that has moved refuses specs, until it is moved back" {
	start_mount
	mount_run 'name = old' 'command = true' 'iterations = 1'
	mv "$STORE" moved
	run ! submit 'command = true'
	grep -qF "the store is no longer at $STORE; move it back" "$MNT/error"
	state_is old "done"
	# Another directory of the same name would get the commands' files.
	mkdir "$STORE"
	run ! submit 'command = true'
	[ "$(cat "$MNT/last/wait")" = refused ]
	mv -T moved "$STORE"
	mount_run 'command = echo x >{files}/f' 'iterations = 1'
	[ "$(cat "$RUN/iterations/1/files/f")" = x ]
}

@test "a spec is refused if a folder above the store moves while it is being written" {
	STORE=$WORK/above/store
	start_mount
	{
		echo 'command = true'
		mv above elsewhere >/dev/null
	} >"$MNT/ctl"
	[ "$(timeout 60 cat "$MNT/last/wait")" = refused ]
	grep -q 'no longer at' "$MNT/error"
}

@test "a store that is removed fails its runs, and refuses specs with that reason" {
	start_mount
	submit_gated live
	submit 'name = queued' 'command = true' 'cpus = all'
	exec 5>live.gate 6<"$MNT/runs/live/wait" 7<"$MNT/runs/queued/wait"
	eventually rm -r "$STORE"
	exec 5>&-
	[ "$(timeout 60 cat <&6)" = failed ]
	[ "$(timeout 60 cat <&7)" = failed ]
	exec 6<&- 7<&-
	run ! submit 'command = true'
	grep -qF "the store $STORE has been removed; unmount" "$MNT/error"
	[ "$(cut -f1 "$MNT/index")" = name ]
}

@test "a run that rm -r has begun on is not done, nor is a copy of it" {
	start_mount
	mount_run 'name = a' 'command = true' 'iterations = 2'
	# The kernel now has the whole run in its caches.
	tar -C "$MNT/runs" -cf whole.tar a
	rm -r "$RUN/iterations"
	state_is a failed
	[ "$(await a)" = failed ]
	grep -q 'remove the rest with rm -r' "$RUN/error"

	mkdir copies
	tar -C "$MNT/runs" -cf - a | tar -C copies -xf -
	[ -s copies/a/tables/samples.tsv ]
	[ ! -e copies/a/state ]
	run ! perfmnt compare copies/a copies/a
	mv copies/a "$STORE/restored"
	stop_mount
	start_mount
	[ "$(await a)" = failed ]
	[ "$(cut -f1,2 "$MNT/index" | xargs)" = "name state restored failed" ]
	rm -r "$RUN"
}

@test "a run with a very long info is in index, latest and metrics.prom" {
	start_mount
	local pids=() name
	name=$(printf 'x%.0s' {1..4000})
	mkfifo hold
	exec 5<>hold
	for _ in {1..70}; do
		(exec -a "$name" cat <hold 3>&- 5>&-) &
		pids+=("$!")
	done
	for pid in "${pids[@]}"; do eventually grep -qa xxxx "/proc/$pid/cmdline"; done
	mount_run 'name = watch-{n}' "attach = ${pids[*]}" 'duration = 100ms'
	exec 5>&-
	wait "${pids[@]}"

	[ "$(wc -c <"$RUN/info")" -gt 280000 ]
	[ "$(grep ^watch-1 "$MNT/index" | cut -f4,7,8 | xargs)" = \
		"$(for key in cpus submitted ended; do field "$RUN/info" $key; done | xargs)" ]
	[ "$(readlink "$MNT/latest/watch")" = ../runs/watch-1 ]
	grep -q 'ended_timestamp_seconds{run="watch-1",series="watch"' "$MNT/metrics.prom"
}
