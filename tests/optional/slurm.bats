#!/usr/bin/env bats
# The Slurm examples under a real Slurm with two nodes: Debian's slurm-wlm, munge and iproute2.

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

@test "the example runs on each node inside the core that Slurm granted, and merges the profiles" {
	cat >solver <<-END
		#!/bin/sh
		grep Cpus_allowed_list /proc/self/status
		echo "mask \$SLURM_CPU_BIND_LIST"
		exec "$WORKLOADS/three-to-one" "\$1"
	END
	chmod +x solver
	timeout -k 5 300 "$BATS_TEST_DIRNAME/slurm-cluster" "$WORK/cluster" \
		sbatch --wait --nodes=2 --cpus-per-task=1 \
		"$ROOT/etc/examples/slurm.sbatch" "$ROOT/etc/examples/slurm.ini"

	for name in node1 node2; do
		node=perfmnt-1/$name
		[ "$(cat $node/state)" = "done" ]
		[ "$(field $node/host hostname)" = $name ]
		[ "$(field $node/results/default/wall_seconds n)" = 3 ]
		granted=$(taskset "$(field $node/iterations/1/stdout mask)" grep Cpus_allowed_list /proc/self/status)
		[ "$(head -n 1 $node/iterations/1/stdout)" = "$granted" ]
		[ "$(field $node/info cpus)" = "$(cut -f 2 <<<"$granted")" ]
		holds "$(samples ';main;descend;work;heavy$' $node/iterations/*/profile/all.folded) > 100"
	done

	cat perfmnt-1/*/iterations/*/profile/all.folded >stacks
	grep -q "<title>heavy: $(samples ';main;descend;work;heavy(;|$)' stacks) " perfmnt-1/all.svg
}

@test "an array spreads a suite over both nodes, and the slow workload fails its gate" {
	cat >suite.ini <<-END
		compare-by = variant
		budget = 60s
		[params]
		n = 1..4
		[variant old]
		command = sleep 0.{n}
		[variant new]
		command = sleep 0.{n}; [ {n} != 2 ] || sleep 0.2
		[gate]
		wall_seconds = 30%
	END
	run timeout -k 5 300 "$BATS_TEST_DIRNAME/slurm-cluster" "$WORK/cluster" \
		sbatch --wait --array=1-2 "$ROOT/etc/examples/slurm-array.sbatch" suite.ini

	[ "$(for k in 1 2; do field perfmnt-1/$k/host hostname; done | sort | xargs)" = "node1 node2" ]
	[ "$(head -qn 1 perfmnt-1/{1,2}/gate | xargs)" = "pass fail" ]
	run -1 perfmnt compare perfmnt-1/*
	[[ ${lines[0]} == "geometric mean of 4: new is "*" slower than old"* ]]
	[[ $output == *"gate failed: wall_seconds (limit 30%): new,n=2 is +"* ]]
}
