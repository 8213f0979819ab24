#!/usr/bin/env bats
# `format`, with the real harnesses, and the verdicts on their benchmarks.

load common
load harnesses

# suite FILE NAME=NS...: a script that prints those benchmarks, each up to 1% off in each run.
suite() {
	cat >"$1" <<-END
		for pair in ${*:2}; do echo "\$pair"; done | awk -F= -v seed="\$PERFMNT_ITERATION" '
			BEGIN { srand(seed) }
			{ ns = \$2 * (0.99 + rand() / 50)
			  printf "Benchmark%s\t10\t%.2f ns/op\t%.2f MB/s\n", \$1, ns, 1e6 / ns }'
	END
}

compare_suites() {
	run_spec r 'iterations = 8' 'format = go' 'precision = 3%' "$@" '[variant old]' 'command = sh old' \
		'[variant new]' 'command = sh new'
}

@test "go test gives its own figures, under the same names on any number of CPUs" {
	need go
	cp -r "$HARNESSES/go" .
	(cd go && GOCACHE=${GOCACHE:-$WORK/cache} GOFLAGS=-buildvcs=false go test -vet=off -c -o ../example)
	test='./example -test.bench . -test.benchtime 100x -test.benchmem'
	for flags in '' -test.v; do
		harness go "$test $flags"
		read -r ns mb < <(awk '/size-4096.*ns\/op/ { print $3, $5 }' r/iterations/1/stdout)
		reads BenchmarkFill/size-4096_seconds "$ns / 1e9"
		reads BenchmarkFill/size-4096_bytes_per_second "$mb * 1e6"
		reads BenchmarkFill/size-4096_bytes_per_op 4096 0.1
		reads BenchmarkChatty_seconds "$(awk '/hits\/op/ { print $(NF - 7) }' r/iterations/1/stdout) / 1e9"
		reads BenchmarkChatty_hits_per_op 3
	done
	harness auto "GOMAXPROCS=1 $test"
	reads BenchmarkFill/size-64_allocs_per_op 1

	run ! harness go "BREAK=1 $test | cat"
	fails_with 'FAIL: BenchmarkBroken'
	grep -F 'no database' r/iterations/1/stdout
}

@test "Google Benchmark gives the figures of its JSON, also from the console" {
	need c++ jq
	pkg-config --exists benchmark || skip "Google Benchmark is not installed"
	c++ "$HARNESSES/google.cc" -o example -lbenchmark -lpthread
	test='./example --benchmark_min_time=0.002 --benchmark_repetitions=3 --benchmark_out=out.json'
	own() { jq ".benchmarks[] | select(.name == \"$1_mean\" and .run_type == \"aggregate\").$2" out.json; }
	for flags in --benchmark_format=json '>&2 && cat out.json' '' --benchmark_color=true \
		--benchmark_counters_tabular=true --benchmark_display_aggregates_only=true; do
		harness google-benchmark "$test $flags"
		share=0.01
		[[ $flags != *json ]] || share=1e-9
		reads 'BM_Fill<int,_1>/4096_seconds' "$(own 'BM_Fill<int, 1>/4096' real_time) / 1e9" $share
		reads 'BM_Fill<int,_1>/64_bytes_per_second' "$(own 'BM_Fill<int, 1>/64' bytes_per_second)" $share
		reads BM_mean_cpu_seconds_per_op "$(own BM_mean cpu_time) / 1e6" $share
		reads BM_mean_items_per_second "$(own BM_mean items_per_second)" $share
		[ "$(grep -cP '\tBM_\S*_seconds\t' r/tables/samples.tsv)" = 3 ]
	done
	# It exits with 0 all the same.
	for flags in '' --benchmark_format=json; do
		run ! harness auto "BREAK=1 $test $flags"
		fails_with 'BM_mean failed'
	done
}

@test "pytest-benchmark gives the figures of its JSON, also from the table" {
	need jq
	need_python pytest_benchmark
	cp "$HARNESSES/test_example.py" .
	test="$PYTHON -m pytest --benchmark-max-time=0.01 --color=yes"
	own() { jq ".benchmarks[] | select(.name == \"$1\").stats.mean" out.json; }
	harness auto "$test --benchmark-json=out.json"
	reads 'test_sum[many]_seconds' "$(own 'test_sum[many]')" 1e-3
	reads test_sort_seconds "$(own test_sort)" 1e-3
	harness pytest-benchmark "cat out.json"
	reads 'test_sum[a_few]_seconds' "$(own 'test_sum[a few]')"

	run ! harness pytest-benchmark "BREAK=1 $test -k sort --benchmark-json=out.json; cat out.json"
	fails_with FAILURES
}

@test "only standard output is read, however little of it is kept" {
	run_spec r 'iterations = 1' 'format = jmh' 'output = discard' \
		"command = head -n 9 $HARNESSES/jmh.json; echo noise >&2; sleep 0.05; tail -n +10 $HARNESSES/jmh.json"
	reads Json.start_seconds 1.25
}

@test "unreadable output fails the iteration, and stays" {
	printf 'goos: linux\nBenchmarkA\t10\t12,5 ns/op\n' >out
	run ! harness go 'cat out'
	fails_with 'format go: line 2, "BenchmarkA'
	fails_with 'run go test'
	cmp out r/iterations/1/stdout
}

@test "each benchmark has a verdict in its own direction, and the headline covers them all" {
	suite old A=1000 B=1000 C=1000 D=1000
	suite new A=1300 B=1000 C=500 D=1000
	compare_suites
	cat r/summary
	grep -F '4 benchmarks: 1 slower, 1 faster, 2 the same' r/summary
	grep -E 'BenchmarkA is (29|30|31)\.[0-9]+% slower' r/summary
	grep -E 'BenchmarkC is (1.9|2.0)[0-9]+x faster' r/summary
	# The geometric mean is 10% lower, and must not hide the one that got slower.
	run -1 perfmnt compare r --max-regression 5%
	[[ $output == *BenchmarkA* ]]
	perfmnt compare r --gate 'BenchmarkC_bytes_per_second=5%'
	run -1 perfmnt compare r --gate 'BenchmarkA_bytes_per_second=5%'
}

@test "intervals are corrected for the number of benchmarks, as SciPy has them" {
	need_python scipy
	suite old A=1000 B=1000 C=1000 D=1000 E=1000
	compare_suites 'prepare = cp old new'
	"$PYTHON" - <<-'END'
		import csv, math
		from scipy import stats

		def rows(name):
		    return list(csv.DictReader(open(f"r/tables/{name}.tsv"), delimiter="\t"))

		def logs(variant):
		    return [math.log(float(row["value"])) for row in rows("samples")
		            if (row["variant"], row["metric"]) == (variant, "BenchmarkB_seconds")]

		wanted = stats.ttest_rel(logs("new"), logs("old")).confidence_interval(1 - 0.05 / 5)
		row, = [row for row in rows("compare") if row["metric"] == "BenchmarkB_seconds"]
		assert math.isclose(float(row["low"]), math.exp(wanted.low), rel_tol=1e-6), (row, wanted)
		assert math.isclose(float(row["high"]), math.exp(wanted.high), rel_tol=1e-6), (row, wanted)
	END
}

@test "a benchmark that one side lacks is named, and withholds only the mean's verdict" {
	suite old A=1000 B=1000
	suite new A=1300 B=1000 C=1
	compare_suites
	cat r/summary
	grep -F '3 benchmarks: 1 slower, 1 the same, 1 not compared' r/summary
	grep -P '^new\told\tgeomean_seconds\tNA\t' r/tables/compare.tsv
}

@test "a benchmark can be the primary metric, and a misspelt one gets a hint" {
	suite old A=1000 Parse=1000
	suite new A=1000 Parse=2000
	compare_suites 'primary = BenchmarkParse_seconds'
	grep -E '^new is (2\.0|1\.9).x slower than old in BenchmarkParse_seconds' r/summary
	rm -r r
	run ! compare_suites 'primary = BenchmarkPrase_seconds'
	grep -F 'did you mean "BenchmarkParse_seconds"' r/error
}

@test "a history finds a benchmark's change, but none in a mean over other benchmarks" {
	for number in {1..12}; do
		if ((number <= 6)); then suite old A=1000 B=1000; else suite old A=1000 B=2000 C=9000; fi
		run_spec "r$number" 'iterations = 2' 'format = go' 'command = sh old' 'collect = none'
	done
	perfmnt history r{1..12} >changes
	cat changes
	grep -F BenchmarkB_seconds changes
	run ! grep -F geomean_seconds changes
}
