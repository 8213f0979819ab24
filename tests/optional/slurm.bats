#!/usr/bin/env bats
# The Slurm example under a real one-node Slurm: Debian's slurm-wlm, munge and iproute2.

load ../e2e/common
load ../e2e/profile

setup() {
	PATH=$PATH:/usr/sbin:/sbin
	need slurmctld slurmd sbatch munged ip
	need_root
	need_two_cpus
	unshare --net --pid --fork --mount-proc true || skip "needs namespaces"
	enter_work_dir
}

teardown() {
	tail -n 20 slurm-*.out cluster/*.log || true
	leave_work_dir
}

@test "the example runs inside the core that Slurm granted, and merges the profiles" {
	cat >solver <<-END
		#!/bin/sh
		grep Cpus_allowed_list /proc/self/status
		echo "mask \$SLURM_CPU_BIND_LIST"
		exec "$WORKLOADS/three-to-one" "\$1"
	END
	chmod +x solver
	timeout -k 5 300 "$BATS_TEST_DIRNAME/slurm-cluster" "$WORK/cluster" \
		sbatch --wait --nodes=1 --cpus-per-task=1 \
		"$ROOT/etc/examples/slurm.sbatch" "$ROOT/etc/examples/slurm.ini"

	node=perfmnt-1/localhost
	[ "$(cat $node/state)" = "done" ]
	[ "$(field $node/results/default/wall_seconds n)" = 3 ]
	granted=$(taskset "$(field $node/iterations/1/stdout mask)" grep Cpus_allowed_list /proc/self/status)
	[ "$(head -n 1 $node/iterations/1/stdout)" = "$granted" ]
	[ "$(field $node/info cpus)" = "$(cut -f 2 <<<"$granted")" ]

	cat $node/iterations/*/profile/all.folded >stacks
	holds "$(samples ';main;descend;work;heavy$' stacks) > 100"
	grep -q "<title>heavy: $(samples ';main;descend;work;heavy(;|$)' stacks) " perfmnt-1/all.svg
}
