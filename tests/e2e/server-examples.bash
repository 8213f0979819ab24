# shellcheck shell=bash
# Each function runs an example, changed by the sed script that it is given.

run_example() {
	share_programs
	sed -E "$2" "$ROOT/etc/examples/$1.ini" >spec.ini
	as_known_user timeout -k 5 600 perfmnt run spec.ini -o r
	[ "$(cat r/state)" = "done" ]
	[ -z "$(find . -maxdepth 1 -name '*data*')" ]
}

check_postgres_example() {
	need_postgres
	need pg_config
	run_example postgres "$1"
	holds "$(sample throughput_rps | head -n 1) == $(awk '/^tps/ { print $3 }' r/iterations/1/pulses/3/stdout)"
	grep -qE '^ +means +start-up +throughput +RSS' r/summary
	[ "$(grep -cE '^ +commit=(on|off) +[0-9.]+ m?s +[0-9.]+/s +[0-9.]+ MiB' r/summary)" = 2 ]
}

check_redis_example() {
	need_redis
	run_example redis "$1"
	holds "$(sample throughput_rps | head -n 1) == $(awk '/throughput summary/ { print $3 }' r/iterations/1/pulses/2/stdout)"
	grep -qE '^ +means +start-up +throughput +p99 +RSS' r/summary
	[ -f r/results/aof=yes/latency_p99_seconds ]
}

check_sweep_example() {
	need python3 hey
	run_example rate-sweep "$1"
	holds "$(field r/results/default/max_rate_rps min) > 0"
	grep -qE '^ +rate +achieved +errors +mean' r/summary
}
