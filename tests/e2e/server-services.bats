#!/usr/bin/env bats
# Services beside a variant, and snapshots of a server.

load common
load server

@test "a service runs once beside the variants that need it, unmeasured" {
	cat >service <<-'END'
		trap 'echo stop >>events; echo farewell; exit' TERM
		awk 'BEGIN { while (i++ < 5e6); }'
		echo start >>events
		echo accepting
		sleep 60 & wait
	END
	run_spec r 'iterations = 2' 'command = echo {mode} >>events; echo up; exec sleep 60' \
		'[params]' 'mode = local' 'mode = remote' 'mode = plain' '[server]' 'ready = up' \
		'[service helper]' 'command = sh service' 'when = remote' 'ready = accepting'
	[ "$(xargs <events)" = 'local local start remote remote stop plain plain' ]
	[ "$(xargs <r/iterations/3/services/helper/stdout)" = 'accepting farewell' ]
	holds "$(field r/results/mode=remote/cpu_seconds max) < 0.05"
}

@test "a service with {port} is there for each iteration of a plain command" {
	need ab
	run_spec r 'iterations = 2' "command = ab -n 3 $URL" \
		'[service web]' "command = $WORKLOADS/http-server \$PORT start-ms=50" 'ready-port = {port}' \
		'[env]' 'PORT = {port}'
	grep -qx 'served 3' r/iterations/1/services/web/stdout
	grep -qx 'served 3' r/iterations/2/services/web/stdout
}

@test "a service that does not start, or that dies, fails the run by name" {
	run -1 run_spec r 'command = touch ran' '[service db]' 'command = echo disk full; exit 2' \
		'ready = accepting'
	fails_with '[service db] ended before it was ready: it exited with status 2: disk full'
	[ ! -e ran ]

	rm -r r
	mkfifo go
	run -1 run_spec r 'iterations = 1' 'command = echo >go; sleep 0.5' \
		'[service db]' 'command = echo accepting; read -r _ <go; exit 5' 'ready = accepting'
	fails_with '[service db] ended while it was needed: it exited with status 5'
}

@test "a snapshot is one more iteration, which alone gets snapshot-args" {
	need ab
	serve '{snapshot-args}' '[load l]' "command = ab -n 5 $URL" \
		'[run]' 'snapshot = yes' 'snapshot-args = resident-mib=30'
	number=$(awk -F'\t' '$4 == "snapshot" { print $1; exit }' r/tables/samples.tsv)
	[ "$(echo r/iterations/*/snapshot/*)" = \
		"r/iterations/$number/snapshot/processes.tsv r/iterations/$number/snapshot/smaps" ]
	holds "$(awk '/^Rss:/ { kib += $2 } END { print kib }' "r/iterations/$number/snapshot/smaps") > 30 * 1024"
	holds "$(sample rss_bytes) < 10 * 2 ^ 20"
	# A SIGQUIT would have ended it, as it is no JVM.
	grep -qx 'served 5' "r/iterations/$number/stdout"
}

@test "a snapshot of attached processes leaves them running" {
	start_other_server
	run_spec r "attach = $BACKGROUND" 'duration = 0.1s' 'snapshot = yes'
	grep -q http-server r/iterations/1/snapshot/smaps
	[ "$(awk 'NR > 1 { print $1 }' r/iterations/1/snapshot/processes.tsv)" = "$BACKGROUND" ]
	kill -0 "$BACKGROUND"
}

@test "a service's CPU time and memory are its own, for each iteration and pulse" {
	need ab
	run_spec r 'iterations = 2' 'command = echo up; exec sleep 60' '[server]' 'ready = up' \
		'[service web]' "command = $WORKLOADS/http-server 0 work-us=2000 resident-mib=30 >port" \
		'ready-command = grep -q listening port' \
		'[load idle]' 'command = true' \
		'[load l]' "command = ab -n 100 http://127.0.0.1:\$(cut -d ' ' -f 3 port)/"
	# The server spins for 2 ms of its own CPU clock in each request.
	for seconds in $(pulse 2 service_web_cpu_seconds) $(sample service_web_cpu_seconds); do
		holds "$seconds >= 0.2 && $seconds < 0.35"
	done
	[ "$(sample service_web_cpu_seconds | wc -l)" = 2 ]
	holds "$(pulse 1 service_web_cpu_seconds) < 0.01 && $(pulse 2 cpu_seconds) < 0.05"
	for metric in rss pss; do
		bytes=$(field "r/results/default/service_web_${metric}_bytes" mean)
		holds "$bytes >= 30 * 2 ^ 20 && $bytes < 36 * 2 ^ 20"
	done
}

@test "a service on the command's CPUs is not other work" {
	run_spec r 'iterations = 1' "cpus = $(last_cpu)" 'command = sleep 1' \
		'[service busy]' "command = $WORKLOADS/http-server 0 app-threads=2" "cpus = $(last_cpu)" 'ready = listening'
	# Whatever else runs here, the two cannot add up to more than the one CPU.
	holds "$(sample service_busy_cpu_seconds) > 0.05"
	holds "$(sample foreign_cpu_seconds) + $(sample service_busy_cpu_seconds) < $(sample wall_seconds) + 0.05"
	warns '[service busy] shares CPUs with the command'
}
