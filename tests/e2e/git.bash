# shellcheck shell=bash
# Repositories for the tests of revisions. Load it after common.

# Makes $WORK/repo and enters it. Checkouts go to $WORK/tmp.
enter_repository() {
	need git
	export TMPDIR=$WORK/tmp GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
	export GIT_{AUTHOR,COMMITTER}_NAME=test GIT_{AUTHOR,COMMITTER}_EMAIL=test@example.invalid
	mkdir -m 1777 "$TMPDIR"
	git init -q -b main "$WORK/repo"
	cd "$WORK/repo" || return
}

# commit FILE TEXT
commit() {
	echo "$2" >"$1"
	git add "$1"
	git commit -q --allow-empty -m "$1: $2"
}

# The names and contents of everything in the repository, .git included.
fingerprint() {
	(cd "$WORK/repo" && find . | sort && find . -type f -exec sha256sum {} + | sort) | sha256sum
}

no_checkouts_are_left() {
	[ -z "$(ls -A "$TMPDIR")" ]
}
