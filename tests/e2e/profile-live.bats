#!/usr/bin/env bats
# [profile] beside the rest of a run: servers, the mount, and cancelling.

load common
load mount
load profile

setup() {
	need_sampling
	enter_work_dir
}

teardown() {
	stop_mount
	leave_work_dir
}

@test "a server is profiled from when it is ready, or only in its last pulse" {
	# Does a piece of work under each name that it is sent, and says when that is done.
	cat >server <<-'END'
		./starting 60
		echo ready
		while read -r name <request; do "./$name" 60; echo >reply; done
	END
	mkfifo request reply
	for name in starting warming measured; do cp "$WORKLOADS/three-to-one" $name; done
	spec=('command = sh server' 'iterations = 0' 'primary = wall_seconds' '[server]' 'ready = ready'
		'[load warm]' 'command = echo warming >request; cat reply'
		'[load full]' 'command = echo measured >request; cat reply' '[profile]' 'frequency = 999')

	run_spec run "${spec[@]}"
	holds "$(samples ^starting) == 0 && $(samples ^warming) > 20 && $(samples ^measured) > 20"
	rm -r run
	run_spec run "${spec[@]}" 'pulse = last'
	holds "$(samples '^starting|^warming') == 0 && $(samples ^measured) > 20"
}

@test "a profile is taken through a plain user's mount" {
	start_unprivileged_mount
	cp "$WORKLOADS/three-to-one" .
	mount_run 'command = ./three-to-one 200' 'iterations = 0' '[profile]' 'frequency = 999' \
		'unwind = dwarf'
	as_mounter cat "$RUN/iterations/1/profile/all.folded" >all.folded
	as_mounter cat "$RUN/profiles/default/all.folded" | cmp - all.folded
	holds "$(samples ';main;descend.*;heavy$' all.folded) > 50"
}

@test "live views and cancel still answer while the symbols command hangs" {
	start_mount
	name=$(submit "command = $WORKLOADS/jit-code 60000" 'iterations = 0' '[profile]' \
		'symbols = touch asked; exec sleep 600')
	eventually test -e asked
	holds "$(field "$MNT/runs/$name/rss" bytes) > 0"
	echo cancel >"$MNT/runs/$name/ctl"
	[ "$(timeout 30 cat "$MNT/runs/$name/wait")" = cancelled ]
}
