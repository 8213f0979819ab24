#!/usr/bin/env bats
# The limits of a run that take a while to reach.

load ../e2e/common

setup() { enter_work_dir; }
teardown() { leave_work_dir; }

@test "threads past the limit are added up, with a warning" {
	need "$PYTHON"
	cat >threads.py <<-EOF
		from threading import Thread
		for _ in range(200100):
		    thread = Thread()
		    thread.start()
		    thread.join()
	EOF
	printf '%s\n' "command = $PYTHON threads.py" 'iterations = 1' | perfmnt run - -o r
	[ "$(field r/info tenancy_source)" != proc ] || skip "needs perf events"
	grep 'more than 200000 threads' r/warnings
	(($(wc -l <r/tables/threads.tsv) <= 200004))
}

@test "files/ with too many entries fails the run by name" {
	run -1 run_spec r 'command = cd {files} && seq 100001 | xargs touch' 'iterations = 1'
	grep 'limit of 100000 entries' r/error
}
