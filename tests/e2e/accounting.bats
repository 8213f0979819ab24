#!/usr/bin/env bats
# shellcheck disable=SC2016 # the dollar signs in specs are for the benchmark's shell
# Waiting for a CPU, I/O, the programs of a tree, and the views of a live run.

load common
load mount

setup() { enter_work_dir; }

teardown() {
	[ -z "${BUSY:-}" ] || kill "$BUSY"
	stop_mount && leave_work_dir
}

keep_busy() {
	timeout 100 taskset -c "$(last_cpu)" "$@" 3>&- &
	BUSY=$!
}

mean() { field "r/results/default/$1" mean; }

# wait_agrees SOURCE
wait_agrees() {
	rm -rf r
	run_spec r "command = $WORKLOADS/own-account 60" "cpus = $(last_cpu)" "tenancy-source = $1" 'iterations = 1' || return
	roughly "$(field r/iterations/1/stdout wait) > 0.02" &&
		near "$(mean runqueue_seconds)" "$(field r/iterations/1/stdout wait)" 0.05 0.005
}

@test "runqueue_seconds is the kernel's own figure, from BPF" {
	need_bpf
	keep_busy sh -c 'while :; do :; done'
	retry wait_agrees bpf
}

@test "runqueue_seconds is the kernel's own figure, from switch records" {
	need_user_perf
	keep_busy sh -c 'while :; do :; done'
	retry wait_agrees switch-records
}

need_storage() {
	[ "$(stat -f -c %T .)" != tmpfs ] || skip "the working directory is not on storage"
	dd if=/dev/zero of=data bs=1M count=4 oflag=direct 2>/dev/null || skip "the working directory takes no direct I/O"
}

@test "read_bytes and write_bytes count a tree's storage I/O, and leave a pattern its name" {
	need_storage
	run_spec r 'iterations = 1' \
		'command = dd if=data of=/dev/null bs=1M iflag=direct; dd if=/dev/zero of=data bs=1M count=3 oflag=direct conv=notrunc'
	near "$(mean read_bytes)" $((4 << 20)) 0.05
	near "$(mean write_bytes)" $((3 << 20)) 0.05

	rm -r r
	run_spec r 'command = echo 7' 'iterations = 1' '[metrics]' 'read_bytes = (\d+)' 'write_bytes = none(\d+)'
	[ "$(mean read_bytes)" = 7 ]
	[ ! -e r/results/default/write_bytes ]
}

@test "an attached process's I/O counts from the attachment" {
	need_storage
	sh -c 'dd if=data of=/dev/null bs=1M iflag=direct; touch ready; until grep -qs attached r/log; do sleep 0.02; done
		dd if=data of=/dev/null bs=1M count=2 iflag=direct; sleep 0.3' 2>/dev/null 3>&- &
	eventually test -e ready
	run_spec r "attach = $!" 'interval = 20ms'
	near "$(mean read_bytes)" $((2 << 20)) 0.1
}

programs_agree() {
	local own
	rm -rf r
	run_spec r "command = $WORKLOADS/own-account 20 & $WORKLOADS/own-account 30; wait; sleep 0" 'iterations = 1' || return
	[ "$(head -n 1 r/tables/programs.tsv)" = $'iteration\tprogram\tprocesses\tcpu_ns' ] || return
	[ "$(sed -n 2p r/tables/programs.tsv | cut -f 2,3)" = $'own-account\t2' ] || return
	grep -q $'\tsh\t1\t' r/tables/programs.tsv || return
	own=$(awk '$1 == "cpu" { sum += $2 } END { print sum }' r/iterations/1/stdout)
	near "$(sed -n 2p r/tables/programs.tsv | cut -f 4) / 1e9" "$own" 0.05 0.003
}

@test "programs.tsv adds up the processes of each program" {
	need_user_perf
	retry programs_agree
}

has_steps() { (($(grep -c cpu_seconds "$1") >= $2)); }

# A thread that never sleeps either runs or waits.
top_agrees() {
	local row
	row=$(awk -v pid="$1" '$2 == pid' "$MNT/runs/a/top")
	[[ $row == *$'\t'sh ]] || return
	near "$(cut -f 3 <<<"$row") + $(cut -f 4 <<<"$row")" 100 0.1
}

@test "while attached, top shows the busy threads and series.tsv grows" {
	need_user_perf
	start_mount
	keep_busy sh -c 'echo $$ >pid; while :; do :; done'
	eventually test -s pid
	submit 'name = a' "attach = $BUSY" 'interval = 200ms'
	eventually has_steps "$MNT/runs/a/tables/series.tsv" 3
	retry top_agrees "$(cat pid)"
	[ "$(wc -l <"$MNT/runs/a/top")" = 2 ]

	head -n 4 "$MNT/runs/a/tables/series.tsv" >early
	echo stop >"$MNT/runs/a/ctl"
	[ "$(await a)" = "done" ]
	head -n 4 "$MNT/runs/a/tables/series.tsv" | cmp - early
	[ -z "$(sort "$MNT/runs/a/tables/series.tsv" | uniq -d)" ]
}
