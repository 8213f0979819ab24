#!/usr/bin/env bats
# The examples of servers, as they are. tests/e2e/server-examples.bats runs them in short.

load ../e2e/common
load ../e2e/server
load ../e2e/server-examples

@test "postgres.ini" {
	check_postgres_example ''
}

@test "redis.ini" {
	check_redis_example ''
}

@test "rate-sweep.ini" {
	check_sweep_example ''
}
