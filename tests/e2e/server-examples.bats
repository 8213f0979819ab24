#!/usr/bin/env bats
# The examples of servers, with shorter loads. tests/optional has them as they are.

load common
load server
load server-examples

ONCE='s/^iterations = .*/iterations = 1/'

@test "postgres.ini" {
	check_postgres_example "$ONCE; s/--scale 4/--scale 1/; s/--time 4/--transactions 20/"
}

@test "redis.ini" {
	check_redis_example "$ONCE; s/-n 150000/-n 2000/"
}

@test "rate-sweep.ini" {
	# Without -q, a busy machine too achieves the lowest rate.
	check_sweep_example "$ONCE; s/-n 500/-n 20/; s/-z 2s -c 4 -q [^h]*/-n 120 -c {rate} /; s/100[.][.]12800/1..2/; s/< 20ms/< 9s/"
}
