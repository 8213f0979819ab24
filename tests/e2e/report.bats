#!/usr/bin/env bats
# report.html in a browser, and trace.json.
load common

setup() { enter_work_dir; }
teardown() { leave_work_dir; }

@test "the report of an unpacked run shows its data, and names as text" {
	need chromium chromedriver
	need_python selenium
	hostile='</script><b>'
	run_spec server "command = $WORKLOADS/http-server {port} jit-ms=20 resident-mib={size}" \
		'iterations = 2' 'interval = 20ms' '[params]' 'size = 1..2' '[server]' 'ready = ^listening' \
		'[load full]' "command = sleep 0.05; echo rate \${PERFMNT_PULSE}00\$PERFMNT_ITERATION" \
		'repeat = 2' '[metrics]' 'throughput_rps = rate (\d+)'
	run_spec threads 'iterations = 1' \
		"command = printf '0 f 1\\n1 f 9\\n' >{files}/calls; $WORKLOADS/threads 'spin:$hostile' hop" \
		'cpus = all' '[profile]' 'frequency = 499' '[spikes]' 'trace = files/calls'
	run -1 run_spec failed "command = echo '$hostile' >&2; exit 3"
	run_spec brief "command = $WORKLOADS/touch-memory 64; sleep 2.2" 'iterations = 1' 'interval = 1s'
	tar -cf runs.tar server threads failed brief
	mkdir unpacked
	tar -C unpacked -xf runs.tar
	cd unpacked
	PYTHONPATH=$ROOT/tests/e2e "$PYTHON" -B "$ROOT/tests/e2e/check-report.py" "$hostile"
}

@test "trace.json holds the stays of each variant's latest iteration" {
	need jq
	run_spec run "command = $WORKLOADS/threads hop 'brief:a\"b' {more}" 'iterations = 2' \
		'cpus = all' 'interval = 10ms' '[params]' 'more = brief' 'more = flit'
	[ "$(wc -l <run/tables/stays.tsv)" -gt 1 ] || skip "this host gives no stays"
	for variant in more=brief more=flit; do
		latest=$(awk -v variant=$variant '$2 == variant { n = $1 } END { print n }' run/tables/iterations.tsv)
		jq --arg title "$variant, iteration $latest" '.traceEvents |
			(.[] | select(.name == "process_name" and .args.name == $title) | .pid) as $pid |
			map(select(.pid == $pid))' run/trace.json >events.json
		diff <(awk -v n="$latest" '$1 == n { print $2, "CPU", $3, $4, $5 }' run/tables/stays.tsv) \
			<(jq -r '.[] | select(.args.cpu_ns) | "\(.tid) \(.name) \(.ts * 1000 | round) \(.args.cpu_ns)"' events.json)
		jq -e 'any(.args.name == "a\"b") and any(.ph == "C" and .name == "rss_bytes")' events.json
	done
}
