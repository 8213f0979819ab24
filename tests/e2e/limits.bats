#!/usr/bin/env bats
# The limits of docs/limits.md. "Quickly" is a cap on CPU time, which holds on a busy machine too.

load common
load mount

setup() { enter_work_dir; }
teardown() { stop_mount && leave_work_dir; }

is_sanitized() { grep -q __asan_init "$BUILD/perfmnt"; }

# capped COMMAND...: each process that it starts gets 256 MiB, and 5 seconds of CPU time.
capped() (
	if is_sanitized; then
		# ASan is far slower, and reserves terabytes of addresses, so it has caps of its own.
		ulimit -t 30
		export ASAN_OPTIONS=${ASAN_OPTIONS:-}:quarantine_size_mb=16:hard_rss_limit_mb=512
	else
		ulimit -t 5 -v 262144
	fi
	"$@"
)

repeat() { head -c "$2" /dev/zero | tr '\0' "$1"; }

# nested COUNT VALUE: p0 is ten times p1, and so on; the last is VALUE.
nested() {
	printf '%s\n' 'prepare = : {p0}' '[params]' "p$1 = $2"
	for ((i = 0; i < $1; i++)); do
		echo "p$i = $(printf "{p$((i + 1))}%.0s" {1..10})"
	done
}

# too_large KIND: a spec that is past one limit. The first two never end.
too_large() {
	echo 'command = true'
	case $1 in
	spec) yes '# a comment' ;;
	line) tr '\0' x </dev/zero ;;
	continued) yes "setup = \\" | head -n 20000 ;;
	range) printf '%s\n' '[params]' 'n = 1..999999999999' ;;
	product) echo '[params]' && seq -f 'p%g = 1..10' 64 ;;
	sections) seq -f '[variant v%g]' 1001 ;;
	iterations) echo 'iterations = 1000001' ;;
	rounds) printf '%s\n' 'iterations = 1001' '[params]' 'n = 1..1000' ;;
	events) echo "events = $(seq -s , -f 'r%g' 257)" ;;
	parameters) echo '[params]' && seq -f 'p%g = 1' 257 ;;
	metrics) echo '[metrics]' && seq -f 'm%g = (.)' 257 ;;
	variables) echo '[env]' && seq -f 'V%g = 1' 2001 ;;
	loads) seq -f '[load l%g]' 101 ;;
	name) echo "name = $(repeat x 129)" ;;
	expansion) nested 14 x ;;
	empty-expansion) nested 14 '' ;;
	plan) printf '%s\n' '[params]' 'n = 1..1000' '[env]' "A = $(repeat x 60000)" "B = $(repeat x 60000)" ;;
	patterns) printf '%s\n' '[params]' 'n = 1..1000' '[metrics]' && seq -f 'm%g = {n}(.)' 256 ;;
	companions)
		printf '%s\n' '[params]' 'n = 1..1000' '[server]' 'ready = up'
		printf '[load l%s]\ncommand = true\n' {1..100}
		printf '[service s%s]\ncommand = true\nready = up\n' {1..100}
		;;
	esac
}

# Calls COMMAND KIND WORDS for each kind, with the words that must name its limit.
for_each_limit() {
	local kind words
	while read -r kind words; do
		echo "$kind" >&2
		"$1" "$kind" "$words" </dev/null
	done <<-EOF
		spec limit of 1 MiB for a spec
		line limit of 64 KiB for a line
		continued limit of 64 KiB for a line
		range limit of 1,000 variants
		product limit of 1,000 variants
		sections limit of 1,000 variants
		iterations limit of 1,000,000 iterations
		rounds limit of 1,000,000 iterations
		events more than 256 events
		parameters limit of 256 parameters
		metrics limit of 256 metrics
		variables limit of 2000 variables
		loads limit of 100 loads
		name limit of 128 bytes
		expansion limit of 128 KiB
		empty-expansion limit of 128 KiB
		plan limit of 64 MiB
		patterns limit of 64 MiB
		companions limit of 64 MiB
	EOF
}

refused_by_check() {
	run -2 capped perfmnt check <(too_large "$1")
	[[ $output == *"$2"* ]]
}

refused_by_ctl() {
	run ! env LC_ALL=C cp <(too_large "$1") "$MNT/ctl"
	[[ $output == *'File too large'* ]]
	grep -F "$2" "$MNT/error"
}

@test "check refuses each limit of a spec quickly and by name, under a cap on memory" {
	for_each_limit refused_by_check
}

@test "ctl refuses each limit of a spec quickly and by name, under a cap on memory" {
	need_fuse
	export MNT=$WORK/mnt STORE=$WORK/store
	capped start_mount
	for_each_limit refused_by_ctl
	[ -z "$(ls "$MNT/runs")" ]
	mount_run 'command = true' 'iterations = 1'
}

@test "a spec at the limits is accepted" {
	{
		printf '%s\n' "# $(repeat x 65534)" 'command = true' 'iterations = 1000' '[params]' 'n = 1..1000'
		yes '# a comment'
	} | head -c 1048576 >spec.ini
	capped perfmnt check spec.ini | sed -n 1p | grep '^1000 variants.* 1000000 iterations'
}

@test "an endless line of output takes no memory, and is a warning" {
	local size=300M
	if is_sanitized; then size=10M; fi
	capped run_spec r "command = head -c $size /dev/zero; echo; echo score 7" 'iterations = 1' \
		'[metrics]' 'score = ^score (\d+)'
	grep 'limit of 1 MiB' r/warnings
	[ "$(field r/results/default/score mean)" = 7 ]
}

# gives_up PATTERN COMMAND
gives_up() {
	rm -rf r
	capped run_spec r "command = $2" 'iterations = 1' '[metrics]' "score = $1"
	grep 'score was not measured: .* limit' r/warnings
	[ ! -e r/results/default/score ]
}

@test "a pattern that takes too long is given up, with a warning" {
	gives_up '^(a+)+\1$' "echo $(repeat a 60)b"
	repeat a 1000000 >long
	gives_up '(\w+\s?)[xy]' 'cat long'
	# Each of these lines alone is within the limit.
	yes "$(repeat a 18)b" | head -n 50000 >many
	gives_up '^(a+)+\1$' 'cat many'
}

@test "files/ that is nested too deep fails the run by name" {
	run -1 capped run_spec r "command = mkdir -p {files}/$(printf 'd/%.0s' {1..70})" 'iterations = 1'
	grep 'limit of 64 levels' r/error
}

@test "a trace that nests without end, or names too many functions, is told so" {
	{ seq -f '0 open %.0f' 150000 && printf '%s\n' '0 f 150001' '1 f 150009'; } >deep.txt
	capped perfmnt spikes -j 1 -o deep deep.txt
	grep -m 1 'limit of 100000 nested calls' deep/errors
	seq 10001 | awk '{ print 0, "f" $1, $1; print 1, "f" $1, $1 }' >many.txt
	run ! capped perfmnt spikes -j 1 -o many many.txt
	[[ $output == *'limit of 10000 functions'* ]]
}
