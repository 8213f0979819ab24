#!/usr/bin/env bats
# Other work on the pinned CPUs.
# shellcheck disable=SC2034 # collectors.bash reads AS
load ../common
load ../collectors

names_the_hog() {
	measure out "$SOURCE" "cpus = $(last_cpu)" 'command = threads spin spin' || return
	local wall cpu
	wall=$(metric out wall_seconds) cpu=$(metric out cpu_seconds)
	# The CPU was never idle, so the hog had what the command did not.
	near "$(metric out foreign_cpu_seconds)" "($wall - $cpu)" 0.1 0.02 &&
		grep "^iteration 1: other work .* noisy-neighbour (pid ${STARTED[0]})" out/warnings
}

check_hog() {
	use_source "$1"
	cp "$(command -v bash)" noisy-neighbour
	taskset -c "$(last_cpu)" ./noisy-neighbour -c 'while ((SECONDS < 30)); do :; done' 3>&- &
	STARTED+=($!)
	retry names_the_hog
}

@test "without root, a program on the pinned CPU is measured and named" {
	check_hog switch-records
}

@test "with BPF, a program on the pinned CPU is measured and named" {
	check_hog bpf
}

stays_silent() {
	measure out "$@" && roughly "$(metric out foreign_cpu_seconds) < 0.04" || return
	! grep 'other work' out/warnings || out_of_tolerance
}

busy_ticks() {
	awk -v cpu="cpu$(last_cpu)" '$1 == cpu { print $2 + $3 + $4 + $9 }' /proc/stat
}

# After a failure of stays_silent.
fail_if_quiet() {
	(($? == 75)) || return
	local before
	before=$(busy_ticks)
	sleep 1
	(($(busy_ticks) - before < 5)) || skip "CPU $(last_cpu) is not quiet"
	return 1
}

@test "a quiet CPU brings no warning, even if perfmnt has to share it" {
	retry stays_silent "cpus = $(last_cpu)" 'command = threads spin spin sleep' || fail_if_quiet
	AS=(taskset -c "$(last_cpu)")
	retry stays_silent 'command = threads ping pong sleep' 'interval = 1ms' || fail_if_quiet
}

@test "an iteration that is too short to tell has no foreign_cpu_seconds" {
	is_absent() {
		measure out 'command = true' 'iterations = 50' || return
		# A stalled iteration is long enough to tell.
		! { grep foreign out/tables/samples.tsv || grep 'other work' out/warnings; } ||
			out_of_tolerance
	}
	retry is_absent
}
