#!/usr/bin/env bats
# report.html in a browser, and trace.json.
# shellcheck disable=SC2016 # specs hold shell code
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
		"command = printf '0 f 1\\n1 f 9\\n' >{files}/calls; $WORKLOADS/threads 'spin:$hostile' hop$(printf ' spin%.0s' {1..11})" \
		'cpus = all' '[profile]' 'frequency = 499' '[spikes]' 'trace = files/calls'
	run -1 run_spec failed "command = echo '$hostile' >&2; exit 3"
	run_spec brief "command = $WORKLOADS/touch-memory 64; sleep 2.2" 'iterations = 1' 'interval = 1s'
	tar -cf runs.tar server threads failed brief
	mkdir unpacked
	tar -C unpacked -xf runs.tar
	cd unpacked
	PYTHONPATH=$ROOT/tests/e2e "$PYTHON" -B "$ROOT/tests/e2e/check-report.py" "$hostile"
}

@test "the report reads as well for a matrix, a suite, a harness, servers and failures" {
	need chromium chromedriver
	need_python selenium
	local cost=('warmup = 0' 'primary = cost' '[metrics]' 'cost = cost (\d+)')
	run_spec matrix 'iterations = 3' \
		'command = echo cost $(({compression_level} * {block_size_in_kibibytes} * 1000 + PERFMNT_ITERATION % 7))' \
		"${cost[@]}" '[params]' 'compression_level = 1..6' 'block_size_in_kibibytes = 4..256 times 4'
	# Each round costs twice the one before, and `flaky` fails in the dear ones.
	run_spec failing 'iterations = 8' 'on-failure = continue' "${cost[@]}" \
		'[variant steady]' 'command = echo >>a; echo cost $((1000 << $(wc -l <a)))' \
		'[variant flaky]' 'command = echo >>b; [ $(wc -l <b) -le 4 ] && echo cost $((1200 << $(wc -l <b)))' \
		'[variant never]' 'command = false'
	run -1 run_spec suite 'iterations = 3' 'compare-by = variant' "${cost[@]}" \
		'[params]' 'work.parse = 100' 'work.sort = 200' 'work.<b> = 50' '[gate]' 'cost = 10%' \
		'[variant old]' 'command = echo cost 100' '[variant new]' 'command = echo cost {work}'
	run_spec servers "command = $WORKLOADS/http-server {port}" 'iterations = 1' 'warmup = 0' '[params]' 'n = 1..12' \
		'[server]' 'ready = ^listening' '[load full]' 'command = echo rate {n}00' 'repeat = 2' \
		'[metrics]' 'throughput_rps = rate (\d+)'
	run_spec pulses "command = $WORKLOADS/http-server {port}" 'iterations = 3' 'warmup = 0' 'interval = 10ms' \
		'[server]' 'ready = ^listening' '[load full]' 'command = echo rate $((1 << 4 * PERFMNT_ITERATION))' \
		'repeat = 70' 'measure-last = 3' '[metrics]' 'throughput_rps = rate (\d+)'
	run_spec rates "command = $WORKLOADS/http-server {port}" 'iterations = 1' 'warmup = 0' '[params]' 'cap = 200..400 step 200' \
		'[server]' 'ready = ^listening' '[load sweep]' 'rate = 100..800 times 2' \
		'command = echo rate $(({rate} < {cap} ? {rate} : {cap})) p99 $(({rate} * {rate} / {cap}))ms' \
		'[metrics]' 'throughput_rps = rate (\d+)' 'latency_p99_seconds = p99 (\d+)(ms)'
	run_spec duet 'order = duet' 'iterations = 3' 'command = echo cost {n}00' "${cost[@]}" '[params]' 'n = 1..2'
	run_spec harness 'iterations = 3' 'warmup = 0' 'format = go' \
		'command = for i in $(seq 50); do echo "BenchmarkCase$i 100 $((i == 7 ? i * {slow} : i))00 ns/op"; done' \
		'[params]' 'slow = 1..2'
	if ((EUID == 0 || $(</proc/sys/kernel/perf_event_paranoid) <= 2)); then
		run_spec why 'iterations = 3' 'warmup = 0' 'command = sleep 0.0{centiseconds}' \
			'[params]' 'centiseconds = 1..5 step 4' '[why]' '[profile]' 'event = off-cpu'
	fi
	PYTHONPATH=$ROOT/tests/e2e "$PYTHON" -B "$ROOT/tests/e2e/check-report-results.py"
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
