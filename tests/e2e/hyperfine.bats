#!/usr/bin/env bats
# perfmnt and hyperfine on the same command lines: they must run the same things, and export alike.
# shellcheck disable=SC2016 # shell commands as arguments
load common

setup() {
	need hyperfine jq
	need_python csv
	enter_work_dir
	mkdir bin
	# Stands in for each program of the examples, and logs how it was called.
	printf '%s\n' '#!/bin/sh' 'echo "${0##*/} $*" >>"$LOG"' >bin/logged
	chmod +x bin/logged
	for name in sleep hexdump xxd grep make gcc clang sync sudo my-command; do
		ln -s logged "bin/$name"
	done
}

teardown() {
	leave_work_dir
}

need_option() {
	hyperfine --help | grep -qe "$1" || skip "$(hyperfine --version) has no $1"
}

# What an export says, less its numbers. Columns and fields that hyperfine lacks would not matter.
outline() {
	jq -cS '.results[] | [.command, .parameters, (.times | length), .exit_codes,
		([.mean, .stddev, .median, .user, .system, .min, .max] | map(type))]' "$1/json"
	"$PYTHON" -c 'import csv, sys
for row in csv.DictReader(open(sys.argv[1])):
    print([(key, value if key.startswith(("command", "parameter_")) else float(value) >= 0)
           for key, value in row.items()])' "$1/csv"
	[ ! -e "$1/markdown" ] || sed -E 's/ \| [0-9].*//; s/\[(µs|ms|s)\]//g' "$1/markdown"
}

# alike ARGUMENT...: both tools make the same calls, in whatever order, and export the same rows.
alike() {
	local tool exports=(--export-json ../json --export-csv ../csv)
	echo "alike: $*"
	# hyperfine subtracts a shell's start, and has no table if that leaves a time of 0.
	[ "$1" != -N ] || exports+=(--export-markdown ../markdown)
	for tool in hyperfine perfmnt; do
		rm -rf "$tool"
		mkdir -p "$tool/cwd"
		touch "$tool/cwd/"{a,b} "$tool/log"
		LOG=$WORK/$tool/log PATH=$WORK/bin:$PATH env -C "$tool/cwd" "$tool" --runs 2 "$@" \
			"${exports[@]}" >"$tool/out" 2>&1 ||
			{ cat "$tool/out" && false; }
	done
	[ -s hyperfine/log ]
	diff <(sort hyperfine/log) <(sort perfmnt/log)
	diff -r hyperfine/cwd perfmnt/cwd
	outline hyperfine >expected
	outline perfmnt >found
	diff expected found
}

@test "the examples of hyperfine's README and --help" {
	alike 'sleep 0.3'
	alike 'hexdump file' 'xxd file'
	alike --warmup 3 'grep -R TODO *'
	# sudo is the stand-in, so nothing is written there.
	alike --prepare 'sync; echo 3 | sudo tee /proc/sys/vm/drop_caches' 'grep -R TODO *'
	alike --prepare 'make clean' --parameter-scan num_threads 1 12 'make -j {num_threads}'
	alike --parameter-scan delay 0.3 0.7 -D 0.2 'sleep {delay}'
	alike -L compiler gcc,clang '{compiler} -O2 main.cpp'
	alike -N 'grep TODO /home/user'
	alike 'my_function() { sleep 1; }; my_function'
	alike -P threads 1 8 'make -j {threads}'
	alike -S bash -P size 0 3 'sleep $((2**{size}))'

	# shellcheck disable=SC2317 # the shell of the benchmark calls it
	my_function() { sleep 1; }
	export -f my_function
	alike --shell=bash my_function
	need zsh
	alike --shell zsh 'for i in {1..3}; do make $i; done'
}

@test "names, hooks and parameters go to the same commands" {
	alike -N -n one -n 'two, or "2"' 'make a' 'make b' 'make c'
	alike -n 'with {x}' -L x 'a\,b,,c d' 'make {x}'
	alike -N -L x 1,2 -L w a,b 'gcc {x} {w}' 'clang {x} {w}'
	alike -L x a,b -n first -n second -p 'make 1' -p 'make 2' 'gcc {x}'
	alike -s 'make all {x}' -c 'make clean {x}' -P x 1 2 -D 0.5 'gcc {x}'
	alike -p 'make 1' -p 'make 2' 'gcc' 'clang'
	alike -i -S 'bash --norc' 'gcc; exit 3'
	alike --output ./printed 'gcc; echo text'
	alike -L name HOME 'gcc ${name} "{host}" {} {a,b}'
}

@test "the options that are new in hyperfine 1.20" {
	need_option all-non-zero
	alike -w 1 'my-command $HYPERFINE_ITERATION > output-${HYPERFINE_ITERATION}.log'
	alike --reference 'gcc' --reference-name old -C 'make 1' -C 'make 2' 'clang'
	alike --ignore-failure=1,2 'gcc; exit 2'
	alike --input ../../bin/logged --output ./one --output null 'gcc; cat' 'clang; cat'
	alike --sort command -u microsecond --style basic 'gcc' 'clang'

	for option in $(hyperfine --help | grep -oE '^ +(-., )?--[a-z-]+' | grep -o -- '--.*'); do
		[[ $option == --help || $option == --version ]] || perfmnt help bench | grep -qe "$option "
	done
}

@test "the tables for people have hyperfine's layout, and its arithmetic" {
	need_option export-orgmode
	for tool in hyperfine perfmnt; do
		"$tool" -N -r 3 -u millisecond 'sleep 0.02' 'sleep 0.001' --export-json "$tool.json" \
			--export-markdown "$tool.md" --export-asciidoc "$tool.adoc" --export-orgmode "$tool.org"
	done
	for suffix in md adoc org; do
		diff <(sed -E 's/ //g; s/[0-9]+\.[0-9]+/N/g; s/N±N/N/g' "hyperfine.$suffix") \
			<(sed -E 's/ //g; s/[0-9]+\.[0-9]+/N/g; s/N±N/N/g' "perfmnt.$suffix")
	done
	"$PYTHON" - <<-'EOF'
		import json, math, statistics
		for tool in "hyperfine", "perfmnt":
		    times = [result["times"] for result in json.load(open(tool + ".json"))["results"]]
		    times.sort(key=statistics.mean)
		    fast, slow = (statistics.mean(t) for t in times)
		    low, high = (statistics.stdev(t) for t in times)
		    spread = slow / fast * math.hypot(low / fast, high / slow)
		    row = f"| {slow * 1e3:.1f} ± {high * 1e3:.1f} | {min(times[1]) * 1e3:.1f} "
		    row += f"| {max(times[1]) * 1e3:.1f} | {slow / fast:.2f} ± {spread:.2f} |"
		    assert row in open(tool + ".md").read(), (tool, row)
	EOF
}
