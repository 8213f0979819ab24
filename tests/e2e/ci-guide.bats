#!/usr/bin/env bats
# The workflow of docs/ci.md, on a clone like the one that its checkout makes.
load common
load git

setup() {
	enter_work_dir
	enter_repository
}

teardown() { leave_work_dir; }

block() { sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/ { /^\`\`\`/!p }" "$ROOT/docs/ci.md"; }

# step NAME: its commands.
step() {
	block yaml | awk -v name="$1" '/^      - / { on = $0 ~ "name: " name } on && sub(/^          /, "")'
}

# pull_request FILE TEXT: runs the job on a branch with that change.
pull_request() {
	git checkout -q -B change main && commit "$@"
	git checkout -q -B merged main && git merge -q --no-ff --no-edit change
	rm -rf "$WORK/job" "$WORK/summary"
	git clone -q --depth 2 -b merged "file://$PWD" "$WORK/job"
	env -C "$WORK/job" GITHUB_STEP_SUMMARY="$WORK/summary" bash -e -c "$(step Measure)"
}

@test "the workflow passes a faster change, fails a slower or broken one, and warns if undecided" {
	need make
	# Wider limits are decided sooner.
	commit bench.ini "$(block ini | sed 's/= 10%/= 100%/')"
	commit Makefile $'prog: source\n\tinstall source prog'
	program() { printf '#!/bin/sh\nhead -c %s /dev/zero | sha256sum' "$1"; }
	commit source "$(program 8M)"

	run -0 pull_request source "$(program 4M)"
	[[ $output != *::warning* && $(head -n 1 "$WORK/job/result/gate") == pass ]]
	run -1 pull_request source "$(program 16M)"
	[ "$(head -n 1 "$WORK/job/result/gate")" = fail ]
	grep 'revision=HEAD' "$WORK/summary"
	run -1 pull_request Makefile broken
	run -0 pull_request bench.ini "$(echo 'iterations = 1' && cat bench.ini)"
	[[ $output == *::warning* ]]
}

@test "the workflow passes actionlint" {
	PATH=$PATH:$ROOT/.cache/tools/conda/bin
	need actionlint
	block yaml >benchmark.yml
	actionlint benchmark.yml
}
