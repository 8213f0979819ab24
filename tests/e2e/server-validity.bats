#!/usr/bin/env bats
# Each warning about a measured pulse: provoked, and not.

load common
load server

# The JIT rules go by the server's threads alone, so these loads only pass the time.
idle_pulses() {
	serve "$1" '[run]' "cpus = $(last_cpu)" 'primary = wall_seconds' \
		'[load warm]' "command = $2" '[load full]' 'command = sleep 0.5'
}

@test "a JIT that compiles in a measured pulse is a warning" {
	idle_pulses jit-ms=60000 true
	warns 'the JIT was still compiling in measured pulse 2'
}

@test "a JIT that gets little CPU in a measured pulse is a warning" {
	idle_pulses 'jit-ms=60000 app-threads=5' true
	warns 'the JIT was starved in measured pulse 2'
}

@test "a JIT that has finished in the warm-up is none" {
	# shellcheck disable=SC2016 # the load's shell expands this
	idle_pulses jit-ms=100 'until [ $(ls /proc/$PERFMNT_PID/task | wc -l) = 1 ]; do sleep 0.02; done'
	holds "$(sample jit_cpu_seconds) >= 0.09"
	does_not_warn 'the JIT was'
}

@test "throughput that still climbs is a warning" {
	need ab
	serve 'sleep-us=64000 speed-up=8' '[load l]' "command = ab -n 8 $URL" 'repeat = 2'
	warns 'throughput was still climbing: measured pulse 2'
}

@test "throughput that has levelled off is none" {
	# shellcheck disable=SC2016 # the load's shell expands this
	serve '' '[metrics]' 'throughput_rps = (\d+)' '[load l]' 'repeat = 3' \
		'command = echo 100 200 203 | cut -d " " -f $PERFMNT_PULSE'
	[ "$(sample throughput_rps)" = 203 ]
	does_not_warn climbing
}

@test "a load generator that is out of CPU is a warning" {
	need wrk
	need_two_cpus
	echo 'function request() for i = 1, 5e4 do x = math.sin(i) end return wrk.format() end' >slow.lua
	serve '' '[load l]' "command = wrk -t1 -c16 -d1s -s slow.lua $URL"
	warns 'the load generator was the bottleneck in measured pulse 1'
}

@test "a load generator that waits for the server is none" {
	need ab
	need_two_cpus
	serve sleep-us=100000 '[load l]' "command = ab -n 5 $URL"
	holds "$(pulse 1 load_busy_ratio) < 0.9"
	does_not_warn bottleneck
}

@test "a load on the server's CPUs is a warning" {
	need ab
	serve '' '[load l]' "command = ab -n 5 $URL" "cpus = $(last_cpu)" '[run]' "cpus = $(last_cpu)"
	warns '[load l] shares CPUs with the server'
}
