#!/usr/bin/env bats
# Git revisions as variants.
# shellcheck disable=SC2016
load common
load git
load mount

setup() {
	enter_work_dir
	enter_repository
	commit .gitignore built
	commit value one
	git tag -a -m v1 v1
	commit value two
	OUT=$WORK/out
}

teardown() {
	stop_mount
	leave_work_dir
}

# printed VARIANT [RUN]: the output of its first iteration.
printed() {
	local dir=${2:-$OUT}
	xargs <"$dir/iterations/$(awk -F'\t' -v name="$1" '$2 == name { print $1; exit }' "$dir/tables/iterations.tsv")/stdout"
}

@test "each revision is built and run in a checkout of its own, and the repository stays as it was" {
	commit gone here
	echo staged >value && git add value && echo edited >value
	echo new >untracked && echo stale >built && rm gone
	before=$(fingerprint)
	run_spec "$OUT" 'revision = v1' 'revision = HEAD~1' 'revision = .' 'iterations = 2' \
		'build = test ! -e built && cp value built' 'command = cat built; ls' "publish = pwd >$WORK/published"
	[ "$(printed revision=v1)" = "one built value" ]
	[ "$(printed revision=HEAD~1)" = "two built value" ]
	[ "$(printed revision=.)" = "edited built untracked value" ]
	[ "$(fingerprint)" = "$before" ]
	no_checkouts_are_left
	[ "$(field "$OUT/info" commit) $(field "$OUT/info" commit.2)" = "$(git rev-parse 'v1^{commit}' HEAD~1 | xargs)" ]
	[ "$(field "$OUT/info" dir) $(cat "$WORK/published")" = "$PWD $PWD" ]
	[ "$(field "$OUT/info" order)" = interleaved ]
	run ! grep 'changes nothing' "$OUT/warnings"
}

@test "a checkout has the subdirectory, the tags and the submodules of its commit" {
	git init -q "$WORK/library"
	(cd "$WORK/library" && commit version old)
	git -c protocol.file.allow=always submodule -q add "$WORK/library" 'the library'
	mkdir sub && commit sub/file inner
	(cd 'the library' && commit version new)
	git commit -q -a -m newer
	run_spec "$OUT" 'revision = HEAD~1' 'revision = main' 'dir = sub' 'iterations = 1' \
		'command = cat file ../the*/version; git describe --abbrev=0'
	[ "$(printed revision=HEAD~1), $(printed revision=main)" = "inner old v1, inner new v1" ]
}

@test "variants share a checkout only if they build alike" {
	run_spec "$OUT" 'revision = v1' 'revision = main' 'iterations = 1' \
		"build = echo {level} >built; echo x >>$WORK/builds" 'command = cat value built; echo {size}' \
		'[params]' 'level = 1..2' 'size = 7..8'
	[ "$(printed revision=v1,level=1,size=8), $(printed revision=main,level=2,size=7)" = "one 1 8, two 2 7" ]
	[ "$(wc -l <"$WORK/builds")" = 4 ]
}

@test "a shallow clone, a linked worktree and a git hook's variables all do" {
	git clone -q --depth 1 "file://$PWD" "$WORK/shallow"
	git worktree add -q "$WORK/linked" v1
	before=$(fingerprint)
	GIT_DIR=$PWD/.git GIT_INDEX_FILE=$PWD/.git/index run_spec "$OUT" 'revision = HEAD~1' \
		'iterations = 1' 'build = git rm -q .gitignore' 'command = cat value'
	[ "$(printed default)" = one ]
	[ "$(fingerprint)" = "$before" ]
	(cd "$WORK/linked" && run_spec "$OUT.2" 'revision = .' 'iterations = 1' 'command = cat value')
	[ "$(printed default "$OUT.2")" = one ]

	cd "$WORK/shallow"
	run -2 run_spec "$OUT.3" 'revision = HEAD~1' 'command = true'
	[[ $output == *"the clone is shallow"* ]]
	git fetch -q --depth 1 --no-tags origin v1
	run_spec "$OUT.3" 'revision = FETCH_HEAD' 'iterations = 1' 'command = cat value'
	[ "$(printed default "$OUT.3")" = one ]
}

@test "a revision that cannot be had is refused with the cause" {
	refused() {
		run -2 run_spec "$OUT" "${@:2}"
		[[ $output == *$1* && ! -e $OUT ]]
	}
	refused '"mian" names no commit' 'revision = mian' 'command = true'
	refused '"--all" names no commit' 'revision = --all' 'command = true'
	refused '"v1..main" names no commit' 'revision = v1..main' 'command = true'
	refused 'given twice' 'revision = main' 'revision = main' 'command = true'
	refused 'has no value' 'revision =' 'command = true'
	refused 'has to be in a git repository' 'revision = main' 'dir = /' 'command = true'
	refused 'rename the parameter' 'revision = main' 'command = true' '[params]' 'revision = 1'
	refused 'needs a command' 'revision = main' 'scope = system' 'duration = 1ms'
	run -0 perfmnt check - <<<$'revision = v1\ncommand = ./built'
	[[ $output == *"$(git rev-parse 'v1^{commit}')"* && $output != *missing* ]]

	# A parameter of that name stays a parameter.
	run_spec "$OUT" 'command = echo {revision}' 'iterations = 1' '[params]' 'revision = mian'
	[ "$(printed default)" = mian ]
}

@test "a run that is cancelled or killed leaves the repository as it was" {
	printf '%s\n' 'revision = v1' 'revision = .' 'command = true' \
		"build = echo changed >value; echo \$\$ >$WORK/building; exec sleep 60" >"$WORK/spec"
	before=$(fingerprint)
	for signal in TERM KILL; do
		rm -f "$WORK/building"
		perfmnt run "$WORK/spec" -o "$OUT.$signal" 3>&- &
		eventually test -s "$WORK/building"
		kill -$signal $!
		wait $! || true
		eventually has_gone "$(cat "$WORK/building")"
		[ "$(fingerprint)" = "$before" ]
		[ $signal = KILL ] || no_checkouts_are_left
	done
	# The next run removes what the killed one left.
	run ! no_checkouts_are_left
	run_spec "$OUT" 'revision = v1' 'command = true' 'iterations = 1'
	no_checkouts_are_left
}

@test "through ctl, a branch means the commit that it had at submission" {
	start_mount
	submit_gated first
	printf '%s\n' 'name = second' 'revision = main' 'iterations = 1' 'command = cat value' | cat >"$MNT/ctl"
	commit value three
	open_gate first
	[ "$(await second)" = "done" ]
	[ "$(printed default "$MNT/runs/second")" = two ]
	no_checkouts_are_left
}

@test "a program that is not the checkout's own gets a warning, but a shared script does not" {
	cp /bin/true prog
	printf '#!/bin/sh\n./prog\n' >bench.sh && chmod +x bench.sh
	git add bench.sh && git commit -q -m script
	mkdir "$WORK/installed" && cp prog "$WORK/installed"
	measure() { perfmnt -r 1 --rev HEAD --rev main --build 'cp /bin/true prog' "$1" 2>&1 | tr -s ' \n' ' '; }
	[[ $(measure "$PWD/prog") == *"! every revision runs $PWD/prog, not "*"as in ./prog"* ]]
	[[ $(PATH=$WORK/installed:$PATH measure 'prog | cat') == *"! every revision runs $WORK/installed/prog,"* ]]
	for command in ./prog "$PWD/bench.sh" 'env ./prog'; do
		run -0 measure "$command"
		[[ $output == *"1 iteration each"* && $output != *"every revision"* ]]
	done
}
