#!/bin/sh
# Makes $PERFMNT_CHECKOUT a repository of its own that holds $PERFMNT_COMMIT of the repository at
# $PERFMNT_SOURCE; or with PERFMNT_WORKING_TREE=yes, what is there now and is not ignored.
#
# It borrows the source's objects. Unlike `git worktree` it leaves no trace there, and unlike
# `git clone` it sees every commit of a shallow clone.
set -eu

here() { git -C "$checkout" -c core.hooksPath=/dev/null -c core.fsmonitor=false "$@"; }

# check_out SOURCE CHECKOUT COMMIT
check_out() (
	source=$1 checkout=$2 commit=$3
	common=$(cd "$source" && cd "$(git rev-parse --git-common-dir)" && pwd)
	git init -q --template= --object-format="$(git -C "$source" rev-parse --show-object-format)" "$checkout"
	mkdir -p "$checkout/.git/info"
	printf '%s\n' "$common/objects" >"$checkout/.git/objects/info/alternates"
	for file in shallow info/exclude; do
		[ ! -e "$common/$file" ] || cp "$common/$file" "$checkout/.git/$file"
	done
	# Builds often take their version from `git describe`.
	git -C "$source" for-each-ref --format='%(objectname) %(refname)' refs/tags >"$checkout/.git/packed-refs"
	here update-ref --no-deref HEAD "$commit"

	if [ "$PERFMNT_WORKING_TREE" = yes ]; then
		git -C "$source" ls-files --stage -z | here update-index -z --index-info
		here --git-dir="$checkout/.git" --work-tree="$source" add --all --no-warn-embedded-repo :/
		commit=$(here write-tree)
	fi
	here read-tree --reset -u "$commit"

	# Submodules come from the source's own, and stay empty where those are.
	here -c core.quotePath=false ls-files --stage | grep '^160000 ' | while read -r _ commit _ path; do
		[ ! -e "$source/$path/.git" ] || check_out "$source/$path" "$checkout/$path" "$commit"
	done
)

check_out "$PERFMNT_SOURCE" "$PERFMNT_CHECKOUT" "$PERFMNT_COMMIT"
