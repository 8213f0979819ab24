#!/usr/bin/env bats
# perfmnt bisect. Most commits print their own cost, so that the answer does not hang on noise.
# shellcheck disable=SC2016
load common
load git

setup() {
	enter_work_dir
	enter_repository
}

teardown() { leave_work_dir; }

# commits COST...: one for each, tagged c1, c2 and so on.
commits() {
	local cost
	for cost; do
		commit cost "$cost"
		git tag "c$((++COMMITS))"
	done
}

# bisect GOOD BAD [OPTION...]: by the printed cost. A commit whose cost is no number does not build.
bisect() {
	timeout 100 perfmnt bisect "$@" --build "grep '^[0-9]' cost >built && git rev-parse HEAD >>$WORK/builds" \
		--set 'metrics.cost=(\d+)' --set collect=none 'cat built'
}

by_cost() { bisect "$@" --set primary=cost --set order=interleaved; }
blames() { [ "${lines[-1]}" = "first bad commit: $(git rev-parse "$1")" ]; }
leaves() { [[ ${lines[-1]} == "range left: $(git rev-parse "$1")..$(git rev-parse "$2")" && $output != *"first bad commit"* ]]; }

@test "it finds the commit wherever that is, builds none twice, and leaves the repository alone" {
	commits 100 100 100 100 100 100 103 103 103 103
	echo edited >cost
	before=$(fingerprint)
	run -0 by_cost c1 c10
	blames c7
	[ -z "$(sort "$WORK/builds" | uniq -d)" ]
	run -0 by_cost c6 c10
	blames c7
	run -0 by_cost c1 c7
	blames c7
	run -0 by_cost c6 c7
	blames c7
	[ "$(fingerprint)" = "$before" ]
	no_checkouts_are_left
}

@test "--gate sets what is bad, as a share or as a limit" {
	commits 100 100 104 104 104 120 120
	run -0 bisect c1 c7 --gate cost=2%
	blames c3
	run -0 bisect c1 c7 --gate cost=10%
	blames c6
	run -0 bisect c1 c7 --gate 'cost=< 110'
	blames c6
	run -3 bisect c1 c7 --gate 'cost=< 50'
	[[ $output == *"start earlier"* ]]
	run -3 bisect c1 c7 --gate cost=30%
	leaves c1 c7
}

@test "a commit that does not build is skipped, and if it may be the one, the range is given" {
	commits 100 100 100 x x x 100 110 110 110
	run -0 by_cost c1 c10
	blames c8
	[[ $output == *"skipped "*"build exited with status 1"* ]]
	commits x 130 130
	run -3 by_cost c8 c13
	leaves c10 c12
	run -1 by_cost c4 c13
	[[ $output == *"build exited with status 1"* ]]
}

@test "it finds a commit on a merged branch" {
	commits 100
	git checkout -q -b side
	commit other 1 && commits 110 && commit other 2
	git checkout -q main
	commit third 1 && commit third 2 && commit third 3
	git merge -q --no-edit side
	commit third 4
	run -0 by_cost c1 main
	blames c2
}

@test "no commit is blamed for a slow drift, or for noise" {
	commits 1000 1010 1020 1030 1040 1050 1060 1070 1080
	run -3 by_cost c1 c9
	leaves c1 c9
	[[ $output == *"little by little"* ]]
	run -3 perfmnt bisect c1 c9 --gate cost=1% --set 'metrics.cost=(\d+)' --set iterations=6 \
		'echo x >>tries; echo $((100 + $(wc -l <tries) % 2 * 50 + $(cat cost) % 7 * ($(wc -l <tries) % 3 - 1) * 9))'
	leaves c1 c9
	[[ $output == *undecided*"raise --budget"* ]]
}

@test "by default it finds added work, and added sleep" {
	commits 1 1 6
	run -0 perfmnt bisect c1 c3 --build 'head -c "$(cat cost)"000000 /dev/zero >input' 'sha256sum input'
	blames c3
	run -0 perfmnt bisect c1 c3 'sleep 0.0$(cat cost)'
	blames c3
}

@test "a gate on the CPU time passes over a commit that only adds sleep" {
	commits '1 0' '1 0.04' '9 0.04'
	run -0 perfmnt bisect c1 c3 --gate cpu_seconds=100% \
		'read -r size pause <cost; head -c ${size}M /dev/zero | sha256sum; sleep $pause'
	blames c3
}

@test "bad usage is refused before anything is built" {
	commits 1 2
	git checkout -q -b side c1 && commits 3
	refused() {
		run -2 bisect "${@:2}"
		[[ $output == *$1* && ! -e $WORK/builds ]]
	}
	refused 'good commit first' c2 c1
	refused 'same commit' c1 c1
	refused 'not an ancestor' c2 c3
	refused '"c9" names no commit' c1 c9
	refused --budget c1 c2 --budget soon
	refused cost c1 c2 --gate cost
	refused 'chooses the revisions' c1 c2 --set revision=c3
	refused 'one value' c1 c2 --set params.n=1..2
}

@test "cancelled, it gives the range that is left and removes its checkouts" {
	commits 100 100 stall 110 110
	before=$(fingerprint)
	perfmnt bisect c1 c5 --gate cost=5% --set 'metrics.cost=(\d+)' 'cat cost' \
		--build "! grep stall cost || { touch $WORK/stalled; sleep 60; }" >"$WORK/printed" 3>&- &
	eventually test -e "$WORK/stalled"
	kill $!
	wait $! || code=$?
	[ "$code" = 1 ]
	grep -x "range left: .*" "$WORK/printed"
	[ "$(fingerprint)" = "$before" ]
	no_checkouts_are_left
}
