#!/usr/bin/env bats
# A run in the mount: how it ends, its turn, its live files, and archiving and removing it.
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

# ends_as STATE PATTERN LINE...
ends_as() {
	local name
	name=$(submit "${@:3}")
	[ "$(await "$name")" = "$1" ]
	state_is "$name" "$1"
	grep -q "$2" "$MNT/runs/$name/error"
}

@test "a missing program, a failure and a timeout each say what happened" {
	ends_as failed 'no-such-program.* not found' 'command = no-such-program'
	ends_as failed 'exited with status 3' 'command = sh -c "exit 3"'
	ends_as failed 'timed out' 'command = sleep 600' 'timeout = 20ms'
}

@test "cancel leaves no process, not even one that called setsid" {
	submit 'name = a' "command = setsid sh -c 'echo \$\$ >pid; exec sleep 600' & sleep 600"
	eventually test -s pid
	run ! bash -c 'echo cancle >"$0"' "$MNT/runs/a/ctl"
	state_is a running
	echo cancel >"$MNT/runs/a/ctl"
	[ "$(await a)" = cancelled ]
	grep -q cancelled "$MNT/runs/a/error"
	has_gone "$(cat pid)"
	echo cancel >"$MNT/runs/a/ctl"
}

has_iterations() {
	[ "$(field "$MNT/runs/$1/progress" 'done')" -ge "$2" ]
}

@test "stop ends a run early as done" {
	submit 'name = a' 'command = sleep 0.01' 'iterations = 100000'
	eventually has_iterations a 2
	echo stop >"$MNT/runs/a/ctl"
	[ "$(await a)" = "done" ]
	holds "$(field "$MNT/runs/a/results/default/wall_seconds" n) >= 2"
}

@test "runs on the same CPUs take turns, and a queued one can be cancelled" {
	submit_gated first
	submit_gated second
	submit_gated third
	eventually state_is first running
	state_is second queued
	[ "$(field "$MNT/runs/second/progress" phase)" = queued ]
	[ "$(cut -f1,2 "$MNT/index" | xargs)" = "name state first running second queued third queued" ]
	# One that only observes never waits.
	mount_run "attach = $$" 'duration = 10ms'

	echo cancel >"$MNT/runs/second/ctl"
	[ "$(await second)" = cancelled ]
	grep -q 'before it had started' "$MNT/runs/second/error"
	state_is third queued
	open_gate first
	open_gate third
	[ "$(await third)" = "done" ]
	[[ ! $(field "$MNT/runs/third/info" started) < $(field "$MNT/runs/first/info" ended) ]]
}

need_two_cores() {
	need_two_cpus
	[ "$(cat "/sys/devices/system/cpu/cpu$(first_cpu)/topology/thread_siblings_list")" != \
		"$(cat "/sys/devices/system/cpu/cpu$(last_cpu)/topology/thread_siblings_list")" ] ||
		skip "needs two cores"
}

@test "runs on other cores go side by side, and the daemon keeps off a measured CPU" {
	need_two_cores
	submit 'name = a' 'command = sleep 600' "cpus = $(last_cpu)"
	eventually state_is a running
	taskset -cp "$(daemon_pid)" >affinity
	run ! grep -E "[ ,-]$(last_cpu)\$" affinity
	mount_run 'command = grep Cpus_allowed_list /proc/self/status' 'iterations = 1' \
		"cpus = $(first_cpu)"
	[ "$(cut -f2 "$RUN/iterations/1/stdout")" = "$(first_cpu)" ]
	# The CPU that the daemon has left is still allowed.
	submit 'name = b' 'command = true' "cpus = $(last_cpu)"
	state_is b queued
}

@test "wait can be interrupted and polled, and ties up nothing else" {
	need_python select
	submit_gated a
	run -124 timeout 0.1 cat "$MNT/runs/a/wait"
	run -137 timeout -s KILL 0.1 cat "$MNT/runs/a/wait"
	local readers=()
	for _ in $(seq 20); do
		grep -qx 'done' "$MNT/runs/a/wait" &
		readers+=($!)
	done
	"$PYTHON" - "$MNT/runs/a" "$WORK/a.gate" <<-'END'
		import select, sys
		with open(sys.argv[1] + "/spec.ini") as other, open(sys.argv[1] + "/wait") as wait:
		    assert select.select([other, wait], [], [], 0)[0] == [other]
		    watch = select.epoll()
		    watch.register(wait, select.EPOLLIN)
		    assert not watch.poll(0.02)
		    open(sys.argv[2], "w").close()
		    assert watch.poll(60)
		    assert wait.read() == "done\n"
	END
	for reader in "${readers[@]}"; do wait "$reader"; done
}

@test "an ended run goes through three tars, cp and diff unchanged" {
	need bsdtar busybox
	mount_run 'iterations = 3' 'command = seq 50000; mkdir {files}/d; seq 70000 >"{files}/d/a b"'
	diff -r "$RUN" "$STORE/1"
	for tar in tar bsdtar 'busybox tar'; do
		mkdir out
		run -0 sh -c "$tar"' -C "$0" -cf 1.tar 1' "$MNT/runs"
		[ -z "$output" ]
		tar -C out -xpf 1.tar
		diff -r out/1 "$STORE/1"
		[ -z "$(find out/1 ! -type f ! -type d -o -type f ! -perm 644 -o -type d ! -perm 755)" ]
		rm -r out
	done
	cp -r "$RUN" copy
	diff -r copy "$STORE/1"
	[ "$(date -ur "$RUN" +%FT%T.%3NZ)" = "$(field "$RUN/info" ended)" ]
}

@test "a listing gives each file's own attributes, and hides what a lookup hides" {
	mount_run 'iterations = 1' \
		'command = cd {files}; mkdir d; seq 99 >a; : >d/b; chmod +x a; ln -s a link; mkfifo fifo'
	describe() (cd "$1/iterations" && find . -type f -printf '%p %s %T@ %i %m\n' | sort)
	[ "$(describe "$RUN")" = "$(describe "$STORE/1")" ]
	[ "$(cd "$RUN/iterations/1/files" && echo *)" = "a d" ]
}

@test "a live run can be archived" {
	need bsdtar busybox
	submit 'name = a' 'command = sleep 0.02' 'iterations = 100000' 'keep-iterations = 2'
	eventually has_iterations a 3
	for tar in tar bsdtar 'busybox tar'; do
		$tar -C "$MNT/runs" -cf a.tar a
		tar -xf a.tar
		[ "$(cat a/state)" = running ]
		[ "$(wc -l <a/progress)" = 5 ]
		[ -s a/results/default/wall_seconds ]
		[ -s a/summary ]
		[ ! -e a/wait ]
		[ -z "$(find a -name '.*')" ]
		rm -r a
	done
}

@test "5,000 reads of a live file each give one whole version" {
	need_python json
	submit 'name = a' 'command = sleep 0.005' 'iterations = 100000'
	eventually has_iterations a 1
	timeout 100 "$PYTHON" - "$MNT/runs/a" <<-'END'
		import json, os, sys
		def read_whole(fd):
		    size = os.fstat(fd).st_size
		    data = b"".join(iter(lambda: os.read(fd, 1000), b""))
		    assert len(data) == size, (len(data), size)
		    return data
		path = sys.argv[1] + "/results.json"
		first = os.open(path, os.O_RDONLY)
		start = os.read(first, 10)
		versions, reads = {}, 0
		while reads < 5000 or len(versions) < 3:
		    fd = os.open(path, os.O_RDONLY)
		    data = read_whole(fd)
		    assert versions.setdefault(os.fstat(fd).st_ino, data) == data
		    os.close(fd)
		    reads += 1
		counts = [len(json.loads(data)["results"][0]["times"]) for data in versions.values()]
		assert counts == sorted(counts) and counts[0] < counts[-1], counts
		# The one that was opened first is still what it was.
		assert len(json.loads(start + os.read(first, 1 << 24))["results"][0]["times"]) <= counts[0]
	END
}

shows_rss_above() {
	holds "$(field "$MNT/runs/a/rss" bytes) > $1" 2>/dev/null
}

@test "live views show the iteration that is running" {
	submit 'name = a' "command = $WORKLOADS/touch-memory 20 600000"
	eventually shows_rss_above $((20 << 20))
	grep -q 'touch-memory$' "$MNT/runs/a/tenancy"
	[ "$(field "$MNT/runs/a/jit" threads)" = NA ]
	if [ -s "$MNT/runs/a/counters" ]; then
		holds "$(cat "$MNT"/runs/a/cpu/*/task-clock | sort -n | tail -n 1) > 0"
	fi
}

@test "tail -f shows each line of the log once" {
	submit_gated gate
	submit 'name = a' 'command = sleep 0.02' 'iterations = 12'
	tail -n +1 -s 0.02 -f "$MNT/runs/a/log" >seen 2>complaints 3>&- &
	local tail=$!
	eventually test -s seen
	open_gate gate
	[ "$(await a)" = "done" ]
	eventually cmp -s seen "$STORE/a/log"
	kill "$tail"
	wait "$tail" || true
	[ "$(wc -l <seen)" -gt 12 ]
	[ ! -s complaints ]
}

@test "nothing in a run can be written" {
	mount_run 'command = true' 'iterations = 1'
	cp -a "$STORE/1" before
	for change in 'echo x >summary' 'echo x >>log' 'echo x >new' 'mkdir new' 'mv log new' \
		'ln -s log new' 'ln log new' 'chmod 600 log' 'touch log' 'truncate -s 0 log' \
		'rmdir tables' 'rmdir ../1' 'rm wait' 'mv ../1 ../2' 'rm ../../ctl'; do
		run ! sh -c "cd '$RUN' && $change"
	done
	diff -r before "$STORE/1"
	grep -q '^1	done' "$MNT/index"
}

@test "rm -r removes an ended run, and nothing of a live one" {
	submit_gated a
	eventually test -e "$STORE/a/iterations/1"
	find "$STORE/a" ! -name '.*' | sort >before
	run ! rm -rf "$MNT/runs/a"
	[[ $output == *"busy"* ]]
	[ -z "$(find "$STORE/a" | sort | comm -13 - before)" ]
	open_gate a
	[ "$(await a)" = "done" ]

	grep -q 'run="a"' "$MNT/metrics.prom"
	rm "$MNT/runs/a/log"
	run ! grep -q '^a' "$MNT/index"
	run ! grep -q 'run="a"' "$MNT/metrics.prom"
	# Half a run does not come back as a whole one.
	stop_mount
	start_mount
	run ! grep -q '^a' "$MNT/index"
	run -0 rm -r "$MNT/runs/a"
	[ -z "$output" ]
	[ ! -e "$STORE/a" ]
	[ ! -L "$MNT/last" ]
	mount_run 'name = a' 'command = true' 'iterations = 1'
}

@test "latest names the newest run of a series that is done" {
	mount_run 'name = jdk-17' 'command = true' 'iterations = 1'
	mount_run 'name = nightly-{n}' 'command = true' 'iterations = 1'
	mount_run 'name = nightly-{n}' 'command = true' 'iterations = 1'
	ends_as failed status 'name = nightly-{n}' 'command = false'
	[ "$(ls "$MNT/latest")" = nightly ]
	[ "$(field "$MNT/latest/nightly/info" name)" = nightly-2 ]
	stop_mount
	start_mount
	[ "$(readlink "$MNT/latest/nightly")" = ../runs/nightly-2 ]
	[ "$(readlink "$MNT/last")" = runs/nightly-3 ]
	rm -r "$MNT/runs/nightly-2"
	[ "$(readlink "$MNT/latest/nightly")" = ../runs/nightly-1 ]
}

@test "index, events, host and help describe the mount" {
	mount_run 'command = true' 'iterations = 2' "cpus = $(last_cpu)"
	printf '%s\t' name state owner cpus 'done' planned submitted >expected
	printf 'ended\n1\tdone\t%s\t%s\t2\t2\t%s\t%s\n' "$(id -un 2>/dev/null)" "$(last_cpu)" \
		"$(field "$RUN/info" submitted)" "$(field "$RUN/info" ended)" >>expected
	diff expected "$MNT/index"
	grep -q '^task-clock	' "$MNT/events"
	[[ $(field "$MNT/host" kernel) == *"$(uname -r)"* ]]
	[ "$(wc -l <"$MNT/help")" -le 24 ]
	for file in index events host help metrics.prom; do
		cp "$MNT/$file" copy
		[ -s copy ]
	done
}

@test "publish runs after the end, with the CPUs free, and its failure is logged" {
	mkfifo gate
	mount_run 'command = true' 'iterations = 1' 'cpus = all' \
		'publish = cp "$PERFMNT_RUN/state" published; cat gate; exit 4'
	mount_run 'command = true' 'iterations = 1' 'cpus = all'
	timeout 60 tee gate </dev/null
	[ "$(cat published)" = "done" ]
	eventually grep -q 'run 1: .*publish.*status 4' "$STORE/.log"
}

@test "a directory of thousands of files is listed whole, and removed" {
	mount_run 'iterations = 1' 'command = cd {files} && seq 2000 | xargs touch'
	[ "$(find "$RUN/iterations/1/files" -type f -printf '%f\n' | sort -n)" = "$(seq 2000)" ]
	rm -r "$RUN"
	[ ! -e "$STORE/1" ]
}

@test "a second cancel ends a hung cleanup, and the run is plainly cancelled" {
	name=$(submit 'command = true' 'iterations = 1' 'cleanup = touch hung; sleep 60')
	eventually test -e hung
	echo cancel >"$MNT/runs/$name/ctl"
	sleep 10.1
	echo cancel >"$MNT/runs/$name/ctl"
	await "$name"
	run -1 grep -E 'supervisor|signal' "$MNT/runs/$name/error"
	grep '^cleanup was killed' "$MNT/runs/$name/warnings"
}
