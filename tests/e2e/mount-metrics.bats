#!/usr/bin/env bats
# The mount's own counters and metrics.prom, read by the real monitoring programs.
load common
load mount

setup() {
	enter_work_dir
	SERVERS=()
}

teardown() {
	for pid in "${SERVERS[@]}"; do
		kill -KILL "$pid"
		wait "$pid" 2>/dev/null || true
	done
	stop_mount
	leave_work_dir
}

need_machine_counts() {
	[ -s "$MNT/counters" ] || skip "this user cannot count machine-wide events"
}

# sample SERIES: its value in metrics.prom.
sample() {
	grep -F "$1 " "$MNT/metrics.prom" | awk '{ print $NF; found = 1 } END { exit !found }'
}

has_faults() {
	(($(cat "$MNT/cpu/$(last_cpu)/page-faults") >= $1))
}

@test "the mount counts the configured events on the configured CPUs" {
	printf '%s\n' '[monitor]' 'events = page-faults' 'events = cs' "cpus = $(last_cpu)" >conf
	start_mount --config conf
	need_machine_counts
	[ "$(cd "$MNT" && echo cpu/*/*)" = "cpu/$(last_cpu)/cs cpu/$(last_cpu)/page-faults" ]
	[ "$(cut -f1 "$MNT/counters" | xargs)" = "CPU$(last_cpu): page-faults CPU$(last_cpu): cs" ]

	local least=$(($(cat "$MNT/cpu/$(last_cpu)/page-faults") + (64 << 20) / $(getconf PAGESIZE)))
	taskset -c "$(last_cpu)" "$WORKLOADS/touch-memory" 64
	eventually has_faults "$least"
	holds "$(sample "perfmnt_cpu_events_total{cpu=\"$(last_cpu)\",event=\"page-faults\"}") >= $least"
}

@test "by default it counts the four software events on every CPU" {
	start_mount
	need_machine_counts
	[ "$(cd "$MNT/cpu/$(first_cpu)" && echo *)" = \
		"context-switches cpu-migrations page-faults task-clock" ]
	[ "$(wc -l <"$MNT/counters")" = $((4 * $(getconf _NPROCESSORS_ONLN))) ]
}

@test "counts that are not permitted are absent, and the log names the setting" {
	[ "$(cat /proc/sys/kernel/perf_event_paranoid)" -gt 0 ] || skip "anybody may count here"
	start_unprivileged_mount
	[ -z "$(as_mounter find "$MNT/cpu" -mindepth 1)$(as_mounter cat "$MNT/counters")" ]
	run -1 as_mounter grep cpu_events "$MNT/metrics.prom"
	grep -q perf_event_paranoid "$STORE/.log"
}

@test "metrics.prom is clean for promtool, with awkward names too" {
	need promtool
	start_mount
	promtool check metrics <"$MNT/metrics.prom"
	mount_run 'name = n-{n}' 'command = echo 7 {p}' 'iterations = 2' \
		'[params]' 'p = é' 'p = 1.5' '[variant __x]' '[metrics]' \
		'latency_ms = (7)' 'gcCount_total = (7)' 'a"b\c%é = (7)'
	submit 'name = live' 'command = sleep 600'
	eventually sample 'perfmnt_live_rss_bytes{run="live"}'
	promtool check metrics <"$MNT/metrics.prom"
	[ -z "$(grep -v '^#' "$MNT/metrics.prom" | sed 's/ [^ ]*$//' | sort | uniq -d)" ]

	local variant=__x,p=1.5
	local labels="run=\"n-1\",series=\"n\",variant=\"$variant\",stat=\"mean\""
	[ "$(sample "perfmnt_result_value{$labels,metric=\"a\\\"b\\\\c%é\"}")" = 7 ]
	[ "$(sample "perfmnt_result_wall_seconds{$labels}")" = \
		"$(field "$RUN/results/$variant/wall_seconds" mean)" ]
	[ "$(sample 'perfmnt_runs{state="running"}')$(sample 'perfmnt_runs{state="done"}')" = 11 ]
}

@test "metrics.prom follows a run's primary, its suite and its gate" {
	need promtool
	start_mount
	mount_run 'name = n-{n}' 'iterations = 2' 'primary = rate' 'higher-is-better = rate' \
		'compare-by = variant' '[metrics]' 'rate = (\d+)' '[gate]' 'rate = 5%' '[params]' 'n = 1..2' \
		'[variant old]' 'command = echo 800' '[variant new]' "command = echo \$((400 / {n} / {n}))"
	promtool check metrics <"$MNT/metrics.prom"
	local run='run="n-1",series="n"' rate='metric="rate",better="higher"'
	[ "$(sample "perfmnt_primary{$run,variant=\"new,n=2\",stat=\"mean\",$rate}")" = 100 ]
	holds "($(sample "perfmnt_primary_ratio{$run,variant=\"new,n=2\",stat=\"ratio\",$rate}") - 0.125) ^ 2 < 1e-20"
	holds "($(sample "perfmnt_suite_ratio{$run,variant=\"new\",baseline=\"old\",stat=\"ratio\",$rate}") - 0.25) ^ 2 < 1e-20"
	[ "$(sample "perfmnt_gate{$run,outcome=\"fail\"}")$(sample "perfmnt_gate{$run,outcome=\"pass\"}")" = 10 ]
}

@test "forged results and more than 20 runs leave metrics.prom valid and bounded" {
	need promtool
	start_mount
	mount_run 'command = true' 'iterations = 1'
	stop_mount
	for run in $(seq 2 25); do
		mkdir -p "$STORE/$run/results/default"
		echo "done" >"$STORE/$run/state"
		echo "ended 2001-01-${run}T00:00:00Z" | sed 's/-\(.\)T/-0\1T/' >"$STORE/$run/info"
		echo "mean $run" >"$STORE/$run/results/default/wall_seconds"
	done
	for variant in $'a\n"} 1' $'\xff' $'\xfe' $'\e[0m' %00; do
		mkdir "$STORE/25/results/$variant"
		printf '%s\n' 'mean 1' 'min -nan' 'max 1,5' 'median 2 1700000000' \
			>"$STORE/25/results/$variant/wall_seconds"
	done
	(cd "$STORE/24/results/default" && echo 'mean 1' | tee m{1..300})
	start_mount
	cp "$MNT/metrics.prom" "$WORK/seen"
	cd "$WORK"
	promtool check metrics <seen
	[ "$(grep -o '{run="[0-9]*' seen | cut -d'"' -f2 | sort -nu | xargs)" = "1 $(seq 7 25 | xargs)" ]
	[ "$(grep -c '^perfmnt_result.*run="25"' seen)" = 5 ]
	[ "$(grep -c '^perfmnt_result.*run="24"' seen)" = 200 ]
	[ "$(sample 'perfmnt_run_omitted_results{run="24"}')" = 101 ]
}

listening_port() {
	ss -Hltnp | awk -v pid="pid=$1," 'index($0, pid) { sub(/.*:/, "", $4); print $4; found = 1; exit }
		END { exit !found }'
}

# serve COMMAND...: without root, on a port of the kernel's choice, which it puts in $PORT.
serve() {
	local drop=()
	[ "$(id -u)" != 0 ] || drop=(setpriv --reuid "$OTHER_UID" --regid "$OTHER_UID" --clear-groups)
	"${drop[@]}" "$@" --web.listen-address=127.0.0.1:0 >>servers.log 2>&1 3>&- &
	SERVERS+=($!)
	eventually listening_port $!
	PORT=$(listening_port $!)
}

# query EXPRESSION: its one value in Prometheus.
query() {
	curl -sf --noproxy '*' --data-urlencode "query=$1" "http://127.0.0.1:$PORT/api/v1/query" |
		jq -er '.data.result[0].value[1]'
}

@test "a real Prometheus shows a run's live RSS and then its results" {
	need prometheus prometheus-node-exporter curl jq ss
	if [ "$(id -u)" = 0 ]; then start_mount --shared; else start_mount; fi
	serve prometheus-node-exporter --collector.disable-defaults --collector.textfile \
		--collector.textfile.directory="$MNT"
	printf '%s\n' 'global: {scrape_interval: 100ms}' \
		"scrape_configs: [{job_name: node, static_configs: [{targets: ['127.0.0.1:$PORT']}]}]" >yml
	serve prometheus --config.file=yml --storage.tsdb.path=tsdb

	mkfifo gate
	submit 'name = nightly-{n}' 'iterations = 1' \
		"command = $WORKLOADS/touch-memory 30 600000 & cat gate; kill \$!"
	eventually query 'perfmnt_live_rss_bytes{run="nightly-1"} > 30 * 2^20 < 60 * 2^20'
	timeout 60 tee gate </dev/null
	[ "$(await nightly-1)" = "done" ]
	local mean='perfmnt_result_wall_seconds{series="nightly",variant="default",stat="mean"}'
	eventually query "$mean"
	holds "$(query "$mean") == $(field "$MNT/latest/nightly/results/default/wall_seconds" mean)"
	[ "$(query 'max_over_time(node_textfile_scrape_error[1h])')" = 0 ]
	[ "$(query 'absent(perfmnt_live_rss_bytes)')" = 1 ]
}

@test "the example alerts fire when they should" {
	need promtool
	promtool test rules "$DATA/alerts-test.yml"
}
