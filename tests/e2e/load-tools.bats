#!/usr/bin/env bats
# Each load tool for real, with failures, against its own figures and the server's own count.

load common
load server

# printed REGEX: its group, in the first pulse's output.
printed() {
	tr '\r' '\n' <r/iterations/1/pulses/1/stdout | sed -nE "s#$1.*#\1#p" | head -n 1
}

# equal A B: to nine digits.
equal() {
	holds "(($1) / ($2) - 1) ^ 2 < 1e-18"
}

# One in ten answers of the server is a 404.
serve_with_failures() {
	serve missing-every=10 'max-errors = 50%' '[load l]' "command = $1"
	grep -qx 'served 200' r/iterations/1/stdout
	[ "$(pulse 1 requests) $(sample errors)" = '200 20' ]
}

@test "hey" {
	need hey
	serve_with_failures "hey -n 200 -c 4 $URL"
	equal "$(sample throughput_rps)" "0.9 * $(printed ' *Requests/sec:\s*([0-9.]+)')"
	equal "$(sample latency_max_seconds)" "$(printed ' *Slowest:\s*([0-9.]+)')"
}

@test "hey with only 404s, or with no answers, gives no throughput" {
	need hey
	for option in missing-every=1 drop-every=1; do
		rm -rf r
		run -1 serve $option '[load l]' "command = hey -n 20 -c 2 $URL"
		fails_with '20 of 20 requests failed'
	done
}

@test "h2load" {
	need h2load
	serve_with_failures "h2load --h1 -n 200 -c 4 $URL"
	equal "$(sample throughput_rps)" "0.9 * $(printed 'finished in [^ ]+ ([0-9.]+) req/s')"
}

@test "k6" {
	need k6
	echo "import http from 'k6/http'; export default () => { http.get(__ENV.URL); }" >test.js
	serve_with_failures "k6 run --no-usage-report --address 127.0.0.1:0 -e URL=$URL -i 200 -u 4 \
		--summary-time-unit ms --summary-trend-stats 'avg,med,p(90),p(99),p(99.9),max' test.js"
	equal "$(sample throughput_rps)" "0.9 * $(printed ' *http_reqs\.+: 200 +([0-9.]+)/s')"
	equal "$(sample latency_p999_seconds)" "$(printed ' *http_req_duration.*p\(99.9\)=([0-9.]+)ms') / 1e3"
	does_not_warn 'gave no'
}

@test "redis-benchmark" {
	need_redis
	redis() {
		run_spec r 'iterations = 1' "command = redis-server --bind 127.0.0.1 --port {port} --save '' $1" \
			'[server]' 'ready = Ready to accept' '[load l]' \
			'command = redis-benchmark -h 127.0.0.1 -p {port} -n 2000 -c 4 -t set'
	}
	redis ''
	equal "$(sample throughput_rps)" "$(printed ' *throughput summary: ([0-9.]+)')"
	equal "$(sample latency_p99_seconds)" "$(awk '/ p99 / { getline; print $5 }' r/iterations/1/pulses/1/stdout) / 1e3"
	[ "$(pulse 1 requests)" = 2000 ]

	rm -r r
	run -1 redis '--maxmemory 1'
	fails_with 'Error from server: OOM'
}

@test "pgbench and sysbench" {
	need_postgres
	need sysbench
	share_programs
	# Every fourth transaction of each meets a serialization failure.
	cat >fail.sql <<-'END'
		DO $$ BEGIN IF nextval('n') % 4 = 0 THEN RAISE serialization_failure; END IF; END $$;
	END
	cat >fail.lua <<-END
		function thread_init() con = sysbench.sql.driver():connect() end
		function event() con:query([[$(cat fail.sql)]]) end
	END
	cat >spec.ini <<-'END'
		iterations = 1
		setup = initdb --no-sync -A trust -U bench data && echo 'CREATE SEQUENCE n' | postgres --single -D data postgres
		command = postgres -D data -h 127.0.0.1 -p {port} -k '' -F
		[server]
		ready = ready to accept connections
		max-errors = 50%
		[load pgbench]
		command = pgbench -h 127.0.0.1 -p {port} -U bench -n -t 200 -f fail.sql postgres
		[load sysbench]
		command = sysbench fail.lua --db-driver=pgsql --pgsql-host=127.0.0.1 --pgsql-port={port} \
			--pgsql-user=bench --pgsql-db=postgres --events=301 --percentile=99 run
	END
	as_known_user timeout 90 perfmnt run spec.ini -o r
	[ "$(pulse 1 requests) $(pulse 1 errors)" = '200 50' ]
	equal "$(pulse 1 throughput_rps)" "$(printed 'tps = ([0-9.]+)')"
	equal "$(pulse 1 latency_mean_seconds)" "$(printed 'latency average = ([0-9.]+) ms') / 1e3"
	[ "$(pulse 2 requests) $(pulse 2 errors)" = '401 100' ]
	equal "$(sample throughput_rps)" "$(awk -F'[( ]+' '/transactions:/ { print $4 }' r/iterations/1/pulses/2/stdout)"
}

@test "fio" {
	need fio jq
	fio='fio --name=a --filename=file --size=1M --bs=4k --rate_iops=2000 --output-format=normal,json'
	serve '' '[load l]' "command = $fio --rw=randwrite"
	sed -n '/^{/,/^}/p' r/iterations/1/pulses/1/stdout | jq '.jobs[0].write' >fio.json
	[ "$(pulse 1 requests)" = 256 ]
	holds "($(sample throughput_rps) - $(jq .iops fio.json)) ^ 2 < 1e-6"
	# The text is rounded up to whole units, of which it has at least two digits.
	holds "($(sample latency_p999_seconds) * 1e9 / $(jq '.clat_ns.percentile."99.900000"' fio.json) - 1) ^ 2 < 0.01"

	rm -r r
	run -1 serve '' 'max-errors = 0.1%' '[load l]' \
		"command = trap '' XFSZ; ulimit -f 512; $fio --rw=write --continue_on_error=all || true"
	fails_with 'by I/O errors'
}

# report SAMPLE [SED]: a saved report, changed by that script, as the file `report`.
report() {
	sed "${2:-}" "$DATA/load/$1.out" >report
}

@test "a rate that contradicts the requests is no result" {
	report wrk 's/3233.03/0.00/; s/requests in [^,]*/requests in 307445734561.80m/'
	run -1 serve '' '[load l]' 'command = cat report'
	fails_with 'its rate of 0 a second contradicts its 3237 requests'

	rm -r r
	report wrk 's/3233.03/32330.30/'
	run -1 serve '' '[load l]' 'command = cat report'
	fails_with 'its rate of 32330.3 a second contradicts its 3237 requests in 1.00 s'

	rm -r r
	report wrk 's/3233.03/5.39/; s/requests in [^,]*/requests in 10.00m/'
	run -1 serve '' '[load l]' 'command = sleep 0.6; cat report'
	fails_with 'its rate of 5.39 a second contradicts its 3237 requests'
}

@test "a report that cannot be read fails with the tool, the line and the way out" {
	report wrk 's/3233.03/3.2k/'
	run -1 serve '' '[load l]' 'command = cat report'
	fails_with 'wrk printed "Requests/sec:   3.2k", in which "3.2k" is not a rate; mend'
	cmp report r/iterations/1/pulses/1/stdout
}

@test "a pattern for the rate is held against the errors, or leaves a warning" {
	report hey-errors
	run -1 serve '' '[load l]' 'command = cat report' '[metrics]' 'throughput_rps = Requests/sec:\s+(\S+)'
	fails_with '24 of 200 requests failed'

	rm -r r
	serve '' '[load l]' 'command = echo rate 400' '[metrics]' 'throughput_rps = rate (\d+)'
	[ "$(sample throughput_rps)" = 400 ]
	warns 'the errors of [load l] were not checked'
}

@test "the percentiles of different loads have no mean" {
	serve '' '[load a]' "command = cat $DATA/load/wrk.out" 'measure-last = 1' \
		'[load b]' "command = cat $DATA/load/hey.out"
	equal "$(sample throughput_rps)" '(3233.03 + 1459.3838) / 2'
	[ -z "$(sample latency_p99_seconds)$(sample latency_max_seconds)" ]
	[ "$(pulse 1 latency_p99_seconds) $(pulse 2 latency_p99_seconds)" = '0.00219 0.0103' ]
	warns 'percentiles of different loads have no mean'
}

@test "what a load prints is a result, if it is not measured or is no load tool" {
	need curl ab
	for measured in 0 1; do
		rm -rf r
		serve '' '[metrics]' 'page_bytes = ^size (\d+)' \
			'[load first]' "command = curl -so /dev/null -w 'size %{size_download}' $URL" \
			"measure-last = $measured" '[load full]' "command = ab -n 20 $URL"
		[ "$(sample page_bytes)" = 5 ]
		holds "$(sample throughput_rps) == $(printed_rate r/iterations/1/pulses/2/stdout)"
	done
}

@test "over pulses, max. and min. are extremes, and a count of 0 leaves the server's" {
	# shellcheck disable=SC2016 # the load's shell expands this
	serve '' '[run]' 'primary = max.n' '[metrics]' 'max.n = ^n (\d+)' 'min.n = ^n (\d+)' 'n = ^n (\d+)' \
		'count.starts = ^listening' '[load l]' 'command = echo n $PERFMNT_PULSE' 'repeat = 4' 'measure-last = 3'
	[ "$(sample max.n) $(sample min.n) $(sample n) $(sample count.starts)" = '4 2 3 1' ]
}

@test "cpu_seconds_per_request is the server's CPU time for each success" {
	need ab
	serve 'work-us=2000 missing-every=2' 'max-errors = 60%' '[load l]' "command = ab -n 100 $URL"
	holds "$(sample cpu_seconds_per_request) >= 0.0038"
	equal "$(sample cpu_seconds_per_request)" "$(pulse 1 cpu_seconds) / 50"
}
