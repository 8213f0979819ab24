#!/usr/bin/env bats
# Shared memory, and what is refused of limits. tests/guest/limits.bats has limits that are set.
load common
load server

# refused PATTERN LINE...
refused() {
	run -2 perfmnt check - < <(printf '%s\n' "${@:2}")
	[[ $output == *$1* ]]
}

@test "a limit that cannot be meant is refused, with the way out" {
	refused 'give a unit, as in 256MiB' 'command = true' 'memory-limit = 256'
	refused 'for no limit, write none' 'command = true' 'cpu-limit = 0'
	refused 'write it like 0.5' 'command = true' 'cpu-limit = 50%'
	refused 'needs a command' "attach = $$" 'memory-limit = 1GiB'
	refused 'it needs "cpu-limit"' 'command = true' 'primary = throttled_seconds'
	perfmnt check - <<<$'command = true\nmemory-limit = none\ncpu-limit = none\nisolate = no'
}

@test "where a limit cannot be set, nothing runs" {
	need_root
	share_programs
	printf '%s\n' 'command = touch ran' 'memory-limit = 256Mi' >spec.ini
	run -2 unprivileged perfmnt run spec.ini -o r
	[[ $output == *'"memory-limit" cannot be set: '* && ! -e ran ]]
	run -2 unprivileged perfmnt bench --isolate 'touch ran'
	[[ $output == *'only root can move'* && ! -e ran ]]
	# The spec may be meant for a mount.
	unprivileged perfmnt bench --print-spec --cpu-limit 0.5 'touch ran' | grep -x 'cpu-limit = 0.5'
}

@test "a user is not sent to root for a controller that the machine lacks" {
	need_root
	share_programs
	local top
	top=$(findmnt -nf -t cgroup2 -o TARGET) || skip "cgroup v2 is not mounted"
	! grep -qw memory "$top/cgroup.controllers" || skip "cgroup v2 has the memory controller"
	printf '%s\n' 'command = true' 'memory-limit = 256Mi' >spec.ini
	run -2 unprivileged perfmnt check spec.ini
	[[ $output == *'cgroup v2 has no memory controller here'* ]]
}

@test "pss_bytes counts once what a server's workers share, as does an attachment" {
	need_python os
	cat >forks.py <<-'END'
		import os, signal
		shared = b"x" * (64 << 20)
		if all(os.fork() for _ in range(7)):
		    print("up", flush=True)
		signal.pause()
	END
	run_spec r 'iterations = 1' "command = $PYTHON forks.py" 'primary = pss_bytes' '[server]' 'ready = up' \
		'[load watch]' "command = printf '%s\\n' \"attach = \$PERFMNT_PID\" 'duration = 50ms' | perfmnt run - -o attached"
	holds "$(field r/results/default/rss_bytes mean) > 8 * 64 * 2^20"
	for run in r attached; do
		pss=$(field "$run/results/default/pss_bytes" mean)
		holds "$pss > 64 * 2^20 && $pss < 96 * 2^20"
	done
}

@test "pss_bytes of PostgreSQL is the sum of its smaps_rollup files" {
	need_postgres
	share_programs
	cat >spec.ini <<-'END'
		iterations = 1
		setup = initdb --no-sync -A trust -U bench data
		command = postgres -D data -h 127.0.0.1 -p {port} -k '' -F -c autovacuum=off
		primary = pss_bytes
		[server]
		ready = ready to accept connections
		[load fill]
		command = pgbench -h 127.0.0.1 -p {port} -U bench -i -s 2 postgres
		[load reference]
		delay = 200ms
		command = for pid in $PERFMNT_PID $(pgrep -P $PERFMNT_PID); do cat /proc/$pid/smaps_rollup; done >rollups
	END
	as_known_user timeout 90 perfmnt run spec.ini -o r
	theirs=$(awk '$1 == "Pss:" { sum += $2 * 1024 } END { print sum }' rollups)
	ours=$(field r/results/default/pss_bytes mean)
	echo "# pss_bytes $ours, smaps_rollup $theirs, rss_bytes $(field r/results/default/rss_bytes mean)"
	holds "($ours / $theirs - 1) ^ 2 < 0.05 ^ 2"
}
