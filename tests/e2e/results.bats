#!/usr/bin/env bats
# The results of a run, and what is left of them when its disk fills up.
load common

setup() { enter_work_dir; }
teardown() { leave_work_dir; }

agrees_with_scipy() {
	"$PYTHON" "$ROOT/tests/e2e/check-statistics.py" "$@"
}

@test "every mean, interval and ratio equals SciPy's" {
	need_python scipy
	local variants=('[params]' 'lines = 100' 'lines = 2000' 'lines = 30000')
	run_spec paired 'command = seq {lines}' 'iterations = 7' 'warmup = 1' "${variants[@]}"
	run_spec grouped 'command = seq {lines}' 'iterations = 5' 'order = grouped' "${variants[@]}"
	run_spec single 'command = seq {lines}' 'iterations = 1' "${variants[@]}"
	# shellcheck disable=SC2016
	run_spec gaps 'command = [ $((PERFMNT_ITERATION % 5)) != 0 ] && seq {lines}' \
		'iterations = 8' 'on-failure = continue' "${variants[@]}"
	grep -q $'\tfailed\t' gaps/tables/samples.tsv
	agrees_with_scipy paired grouped single gaps "$DATA/run-format-1"

	sed -i 's/^ci95_low .*/ci95_low 1/' paired/results/lines=100/wall_seconds
	run ! agrees_with_scipy paired
	[[ $output == *"wall_seconds ci95_low: perfmnt has 1.0"* ]]
}

@test "the summary starts with the result, flags outliers and says what failed" {
	printf '%s\n' 10 11 10 12 11 fail 10 90 11 >values
	# shellcheck disable=SC2016
	run_spec run 'command = echo got $(sed -n "$PERFMNT_ITERATION"p values) | grep -v fail' \
		'iterations = 9' 'on-failure = continue' 'primary = score' '[metrics]' 'score = got (\d+)'
	[ "$(head -1 run/summary)" = \
		"score: 20.6 (mean of 8; the 95% interval, ±114%, is too wide to tell); 1 of 9 iterations failed" ]
	grep -A1 ' mean  *95% CI' run/summary | grep -qE '^  score +20.6 +±114% +28 +10 +11 +90 +800%$'
	grep -q '1 of 8 is an outlier in score, and kept; the farthest is 90, in iteration 8' run/summary
	grep -A1 '^Failed' run/summary | grep -q 'iteration 6: .*status 1'
}

@test "results.json has every key of hyperfine's export, with the same types" {
	need hyperfine jq
	hyperfine -N -r 3 -L n 1,2 --export-json theirs.json 'seq {n}' >/dev/null 2>&1
	run_spec run 'command = seq {n}' 'iterations = 3' '[params]' 'n = 1..2'
	shape='[.results[] | {command, parameters, exit_codes, runs: (.times | length)}]'
	[ "$(jq -c "$shape" run/results.json)" = "$(jq -c "$shape" theirs.json)" ]
	jq -e --slurpfile ours run/results.json '.results[0] | to_entries |
		all((.value | type) == ($ours[0].results[0][.key] | type))' theirs.json
}

# Runs the spec's lines with the run on a disk of 1 MiB, and copies what is left to ./run.
run_on_small_disk() {
	unshare -rm mount -t tmpfs tmpfs "$WORK" 2>/dev/null || skip "cannot mount a tmpfs"
	mkdir disk
	printf '%s\n' "$@" >spec.ini
	unshare -rm sh -c 'mount -t tmpfs -o size=1m tmpfs disk &&
		{ timeout 100 perfmnt run spec.ini -o disk/run; cp -r disk/run run; }'
}

@test "a disk that the command fills loses no complete iteration" {
	# shellcheck disable=SC2016
	run_on_small_disk 'iterations = 5000' 'keep-iterations = 1' \
		'command = [ "$PERFMNT_ITERATION" -lt 4 ] || cat /dev/zero >>disk/hog 2>&-; true'
	[ "$(cat run/state)" = failed ]
	grep -q 'No space left on device' run/error
	grep -q '^failed: .*No space left on device' run/summary
	[[ -s run/results.json && -s run/report.html ]]
	[ -z "$(find run -name '.*')" ]

	complete=$(grep -c $'\twall_seconds\t' run/tables/samples.tsv)
	((complete >= 3))
	[ "$(tail -1 run/tables/samples.tsv | cut -f1,5)" = "$complete"$'\twall_seconds' ]
	for table in run/tables/*.tsv; do
		[ -z "$(tail -c1 "$table")" ]
		awk -v last="$complete" 'NR > 1 && $1 + 0 > last { exit 1 }' "$table"
	done
	run -0 perfmnt compare run run
	[[ $output == "run is failed, not done: "* ]]
}
