#!/usr/bin/env bats
# Shared memory, and what is refused of limits. tests/guest/limits.bats has limits that are set.
load common

setup() { enter_work_dir; }
teardown() { leave_work_dir; }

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
