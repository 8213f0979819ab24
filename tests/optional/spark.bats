#!/usr/bin/env bats
# The Spark examples on a real Spark, on loopback. It is taken from PERFMNT_SPARK (a conda
# environment that has pyspark), or else installed from conda-forge into the user's cache.

load ../e2e/common
load ../e2e/profile

setup_file() {
	need java
	need_sampling
	export PERFMNT_SPARK=${PERFMNT_SPARK:-${XDG_CACHE_HOME:-$HOME/.cache}/perfmnt/spark}
	if [ ! -x "$PERFMNT_SPARK/bin/spark-submit" ]; then
		command -v micromamba >/dev/null ||
			skip "needs micromamba, or PERFMNT_SPARK naming an environment with pyspark"
		micromamba create -y -q -p "$PERFMNT_SPARK" -c conda-forge pyspark
	fi
}

setup() {
	enter_work_dir
	export PATH="$WORK/bin:$PERFMNT_SPARK/bin:$PATH" SPARK_CONF_DIR=$WORK/conf
	export SPARK_LOCAL_IP=127.0.0.1 SPARK_LOCAL_HOSTNAME=localhost SPARK_LOCAL_DIRS=$WORK/local
	mkdir bin conf
	cp "$DATA/profile/spark-job.py" job.py
	cat >conf/spark-defaults.conf <<-END
		spark.ui.enabled false
		spark.master.rest.enabled false
		spark.driver.host 127.0.0.1
		spark.driver.bindAddress 127.0.0.1
		spark.executor.cores 1
		spark.cores.max 2
		spark.scheduler.minRegisteredResourcesRatio 1
		spark.scheduler.maxRegisteredResourcesWaitingTime 5m
		spark.sql.shuffle.partitions 4
	END
}

teardown() {
	stop_started
	leave_work_dir
}

# has_graph LABEL FRAME: that process has its own files, which show FRAME and few unnamed samples.
has_graph() {
	local pid count
	read -r pid count < <(awk -F '\t' -v label="$1" '$2 == label { print $1, $3; exit }' \
		"$PROFILE/processes.tsv")
	holds "$count > 200"
	grep -q ">$1 (pid $pid)" "$PROFILE/$pid.svg"
	[ "$(samples . "$PROFILE/$pid.folded")" = "$count" ]
	holds "$(samples "$2" "$PROFILE/$pid.folded") > 10"

	local unresolved
	unresolved=$(samples ';\[[^;]*\]$' "$PROFILE/$pid.folded")
	echo "# $1: $unresolved of $count samples unresolved" >&3
	holds "$unresolved < 0.05 * $count"
}

has_all_graphs() {
	cat run/warnings
	cut -f 1-3,5 "$PROFILE/processes.tsv"
	has_graph driver 'C2 CompilerThre;.*PhaseChaitin'
	has_graph 'executor 0' 'Executor task l;.*GeneratedIteratorForCodegen'
	has_graph 'executor 1' 'Executor task l;.*GeneratedIteratorForCodegen'
	never_warns 'no names'
}

@test "local-cluster: the driver and each executor get a labelled graph" {
	timeout -k 20 900 perfmnt run "$ROOT/etc/examples/spark-submit.ini" -o run
	grep -x 'rows 6000000' run/iterations/1/stdout
	has_all_graphs
}

await_line() {
	# shellcheck disable=SC2016
	timeout 300 sh -c 'until grep -q "$1" "$2"; do sleep 0.2; done' sh "$@"
}

@test "standalone: attach finds executors as they appear, and the run is published" {
	# Hadoop's own file system shell, which comes with Spark. With no cluster it writes locally.
	echo '<configuration/>' >conf/core-site.xml
	cat >bin/hdfs <<-END
		#!/bin/sh
		shift
		exec java -cp "$WORK/conf:$(find_spark_home.py)/jars/*" org.apache.hadoop.fs.FsShell "\$@"
	END
	chmod +x bin/hdfs

	start spark-class org.apache.spark.deploy.master.Master --host 127.0.0.1 --port 0 \
		--webui-port 0 >master.log 2>&1
	await_line 'Starting Spark master at' master.log
	master=$(grep -om1 'spark://[0-9.:]*' master.log)
	start spark-class org.apache.spark.deploy.worker.Worker --host 127.0.0.1 --webui-port 0 \
		--cores 2 --memory 3g --work-dir "$WORK/work" "$master" >worker.log 2>&1
	await_line 'Successfully registered' worker.log

	# Narrowed to this test's own JVMs, whose class paths hold its configuration.
	sed "s|^attach = ^|&(?=.*$WORK/conf)|" "$ROOT/etc/examples/spark-node.ini" >node.ini
	start perfmnt run node.ini -o run
	observer=$STARTED
	timeout -k 20 550 spark-submit --master "$master" \
		--conf spark.executor.extraJavaOptions=-XX:+PreserveFramePointer \
		--driver-java-options -XX:+PreserveFramePointer job.py >job.out 2>job.log
	kill -INT "$observer"
	wait "$observer"

	grep -x 'rows 6000000' job.out
	[ "$(cat run/state)" = "done" ]
	has_all_graphs
	cmp "$PROFILE/all.folded" "perfmnt/$PROFILE/all.folded"
	run ! grep -r 'Full thread dump' job.out work
}
