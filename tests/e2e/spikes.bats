#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2154 # awk and specs have their own $; run sets $stderr
load common

LOG=optrack.0000025056

setup() { enter_work_dir; }
teardown() { leave_work_dir; }

gives_expected_table() {
	cut -f 1-7,9 spikes/functions.tsv | diff - "$DATA/optrack/expected-functions.tsv"
}

# cells FUNCTION FIELDS [DIR]: from its row of functions.tsv, with spaces between them.
cells() {
	awk -F '\t' -v name="$1" '$1 == name' "${3:-spikes}/functions.tsv" | cut -f "$2" | tr '\t' ' '
}

# resave COMMAND...: passes each real text log through a filter, and analyses the results.
resave() {
	local log
	for log in "$DATA"/optrack/*.txt; do
		"$@" <"$log" >"${log##*/}"
	done
	perfmnt spikes ./*.txt
}

group_digits() {
	awk -v mark="$1" '{
		for (at = length($NF) - 3; at > 0; at -= 3) $NF = substr($NF, 1, at) mark substr($NF, at + 1)
		print
	}'
}

@test "real logs give the expected table, from text and from binary" {
	perfmnt spikes -j 3 "$DATA"/optrack/*.txt
	gives_expected_table
	mv spikes text
	perfmnt spikes -j 1 "$DATA/optrack/$LOG".*[0-9]
	gives_expected_table
	diff text/buckets.tsv spikes/buckets.tsv
	diff <(cut -f 2- text/outliers.tsv) <(cut -f 2- spikes/outliers.tsv)
	[ "$(cells __curfile_insert 8,10)" = "NA NA" ]
}

@test "a version 2 log has a shorter header" {
	cp "$DATA"/optrack/optrack-map.* .
	for log in "$DATA/optrack/$LOG".*[0-9]; do
		{ printf '\2' && head -c 12 "$log" | tail -c +2 && tail -c +25 "$log"; } >"${log##*/}"
	done
	perfmnt spikes optrack*
	gives_expected_table
}

@test "a log that is given twice, or in both forms, counts once" {
	run -0 --separate-stderr perfmnt spikes "$DATA"/optrack/optrack* "$DATA/optrack/$LOG.0000000018"
	gives_expected_table
	[[ $stderr == *"no call counts twice"*"(4 in all)"* ]]
}

@test "every table agrees with NumPy" {
	need_python numpy
	"$WORKLOADS/write-trace" 30000 1 >a.txt
	"$WORKLOADS/write-trace" 20000 2 >b.txt
	perfmnt spikes -p 99.5 -t '*=2.5 stdev' a.txt b.txt
	"$PYTHON" "$ROOT/tests/e2e/check-spikes.py" spikes 99.5 2.5 a.txt b.txt
	[ ! -s spikes/errors ]
}

@test "the way a trace was saved makes no difference" {
	for script in 's/$/\r/' 's/ /\t/g' 's/ /   /g; s/^/ /; s/$/ /' G 1d '1s/^/\xef\xbb\xbf/'; do
		resave sed "$script"
		gives_expected_table
	done
	resave head -c -1
	gives_expected_table
	for separator in ',' ' ' "'" $'\xc2\xa0'; do
		resave group_digits "$separator"
		gives_expected_table
		[ "$(wc -l <spikes/errors)" = 6 ]
	done
	resave sed 's/curfile_/curfile 7 /'
	sed -i 's/curfile 7 /curfile_/' spikes/functions.tsv
	gives_expected_table
}

@test "a name that ends in a number is not part of the time" {
	printf '%s\n' '0 worker 7 100' '1 worker 7 350' | perfmnt spikes -
	[ "$(cells 'worker 7' 2,7)" = "1 250" ]
}

@test "damaged records go to errors, and the rest is analysed" {
	printf '%s\n' '0 outer 10' '1 orphan 11' '0 lost 12' '0 inner 13' '1 inner 17' '1 outer 30' \
		'0 back 50' '1 back 40' 'rubbish' "0 $(printf '%05000d' 0) 55" '0 inner 60' '1 inner 62' \
		'0 open 70' >t.txt
	printf '1 op' >>t.txt
	run -0 --separate-stderr perfmnt spikes t.txt
	[[ $stderr == *"8; see spikes/errors"* ]]
	[ "$(cut -f 1,2,7 spikes/functions.tsv | xargs)" = "function calls max_ns inner 2 4 outer 1 20" ]
	diff spikes/errors - <<-'END'
		t.txt:2: unmatched: the exit of orphan has no entry
		t.txt:3: unmatched: the entry of lost has no exit before that of its caller
		t.txt:8: backward: the time falls from 50 to 40
		t.txt:8: backward: back ends before its entry on line 7, so the call is dropped
		t.txt:9: unreadable: "rubbish" is not 0 or 1, a function and a time
		t.txt:10: unreadable: the line is longer than the limit of 4096 bytes
		t.txt:14: cut off: "1 op" is not 0 or 1, a function and a time
		t.txt:13: unmatched: the entry of open has no exit before the file ends
	END
}

@test "a binary log that was cut off, or whose map was, keeps its whole records" {
	head -n 11 "$DATA"/optrack/optrack-map.* >optrack-map.0000025056
	head -c $((24 + 4 * 16 + 5)) "$DATA/optrack/$LOG.0000000018" >"$LOG.1"
	: >"$LOG.2"
	perfmnt spikes optrack*
	[ "$(cells __wt_cursor_set_keyv 2,7)" = "1 50" ]
	grep -x "$LOG.1:1: unreadable: the map file has no function 12" spikes/errors
	grep -x "$LOG.1:5: cut off: the record has 5 of its 16 bytes" spikes/errors
}

@test "a clean dump has the same calls and no faults" {
	perfmnt spikes -d -o first "$DATA/optrack/$LOG".*[0-9]
	perfmnt spikes first/*-clean.txt
	gives_expected_table
	[ ! -s spikes/errors ]
	grep -v __session_close "$DATA/optrack/$LOG.0000000018-external.txt" |
		diff - "first/$LOG.0000000018-clean.txt"
}

@test "what cannot be analysed is named" {
	cp "$DATA/optrack/$LOG.0000000018" .
	run -1 perfmnt spikes "$LOG.0000000018"
	[[ $output == *"its map file optrack-map.0000025056 is missing"* ]]
	printf '1 \0\0 open\n' >optrack-map.0000025056
	run -1 perfmnt spikes "$LOG.0000000018"
	[[ $output == *"line 1 of its map file is not a new id and a function"* ]]
	run -1 perfmnt spikes "$DATA"/optrack/*.txt "$ROOT/LICENSE"
	[[ $output == *"LICENSE: it is not a trace"* ]]
	run -1 perfmnt spikes "$BUILD/perfmnt"
	[[ $output == *"perfmnt: it is not a trace"* ]]
	run -1 perfmnt spikes "$DATA"/optrack/optrack-map.*
	[[ $output == *"a map file is not a trace"* ]]
	run -1 perfmnt spikes <(echo '0 f 1' | gzip)
	[[ $output == *"it is compressed"* ]]
	run -1 perfmnt spikes <(echo '0 f 1')
	[[ $output == *"no complete call"*"the entry of f has no exit"* ]]
	: >empty.txt
	run -1 perfmnt spikes empty.txt
	[[ $output == *"no records in empty.txt"* ]]
	run -1 perfmnt spikes absent
	[[ $output == *"absent: cannot read it: No such file"* ]]
	run -1 perfmnt spikes .
	[[ $output == *"Is a directory"* ]]
	run -2 perfmnt spikes -c <(echo 'f 2 weeks') absent
	[[ $output == *'line 1: "2 weeks" is not a threshold'* ]]
	run -2 perfmnt spikes -c <(echo 'f 1 ms # was 2 ms') absent
	[[ $output == *"ends in a comment; give that a line of its own"* ]]
}

@test "the threshold file sets the trace's unit, and a call at its threshold counts" {
	printf '%s\n' '0 f 0' '1 f 1' '0 f 10' '1 f 12' '0 f 20' '1 f 23' '0 g 30' '1 g 35' \
		'0 same 40' '1 same 41' '0 same 50' '1 same 51' '0 once 60' '1 once 61' >t.txt
	printf '%s\n' 1000000 'f 2000 ns' 'once 3 stdev' 'samw 1 s' '* 5' >limits
	run -0 --separate-stderr perfmnt spikes -c limits t.txt
	[ "$(cells f 7-10)" = "3000 2000 1 2" ]
	[ "$(cells g 7-10)" = "5000 5000 0 1" ]
	[ "$(cells same 7-10)" = "1000 5000 0 0" ]
	[ "$(cells once 8,10)" = "NA NA" ]
	[[ $stderr == *'"samw" (did you mean "same"?)'* ]]
}

@test "nesting, functions and errors have limits" {
	awk 'BEGIN { for (i = 0; i < 150000; i++) print 0, "leak", i; print "0 f 200000\n1 f 200007" }' >t.txt
	perfmnt spikes t.txt
	[ "$(cells f 2,7)" = "1 7" ]
	grep -q 'within the limit of 100000 nested calls' spikes/errors
	[ "$(tail -n 1 spikes/errors)" = "t.txt: 50000 more, past the limit of 100000" ]

	run -1 perfmnt spikes <(seq 10001 | sed 's/.*/0 f& 1/')
	[[ $output == *"more than the limit of 10000 functions"* ]]
}

@test "outliers.tsv keeps the longest million, and the counts stay whole" {
	awk 'BEGIN { for (i = 0; i < 1000100; i++) print 0, "f", i * 9 "\n" 1, "f", i * 9 + 1 + (i >= 50) }' >t.txt
	run -0 --separate-stderr perfmnt spikes -t f=1ns t.txt
	[[ $stderr == *"leaves out 100;"* ]]
	[ "$(cells f 10)" = 1000100 ]
	[ "$(cut -f 4 spikes/outliers.tsv | uniq -c | xargs)" = "1 duration_ns 1000000 2" ]
	[ "$(stat -c %s spikes/index.html)" -lt 20000000 ]
}

@test "a run's spikes become metrics, also past keep-iterations" {
	run_spec 'r[1]' 'iterations = 3' 'keep-iterations = 1' 'primary = spike_my f_percentile_seconds' \
		'command = printf "0 my f 0\n1 my f ${PERFMNT_ITERATION}000\n0 g 9000\n1 g 9001\n" >"$PERFMNT_FILES/t"' \
		'[spikes]' 'trace = files/t*' 'threshold.my f = 2us'
	samples() { awk -F '\t' -v name="$1" '$5 == name { print $6 * 1 }' 'r[1]/tables/samples.tsv' | xargs; }
	[ "$(samples 'spike_my f_percentile_seconds')" = "1e-06 2e-06 3e-06" ]
	[ "$(samples 'spike_my f_over_threshold')" = "0 1 1" ]
	[ -z "$(samples spike_g_over_threshold)" ]
	[ "$(cells 'my f' 7 'r[1]/iterations/1/spikes')" = 1000 ]
	[ ! -e 'r[1]/iterations/2' ]
}

@test "a run analyses only what each iteration wrote" {
	printf '0 stale 1\n1 stale 2\n' >old.log
	echo 'grown 1 ns' >limits
	append='printf "0 grown ${i}0\n1 grown $i$i\n" >>grown.log'
	rewrite='seq $i | sed "s/.*/0 fresh $i&0\n1 fresh $i&5/" >fresh.log'
	run_spec r 'iterations = 2' \
		"command = i=\$PERFMNT_ITERATION; $append; $rewrite" \
		'[spikes]' 'trace = *.log' 'config = limits'
	[ "$(cut -f 1,2,7,10 r/iterations/2/spikes/functions.tsv | sed 1d | xargs)" = "fresh 2 5 NA grown 1 2 1" ]
}

@test "a run with no usable trace warns, and one with a bad threshold file fails" {
	run_spec none 'iterations = 1' 'command = true' '[spikes]' 'trace = *.log'
	grep 'no file that matches "\*.log" changed' none/warnings
	run_spec other 'iterations = 1' 'command = echo hello >a.log' '[spikes]' 'trace = *.log'
	grep 'a.log: it is not a trace' other/warnings
	run -1 grep spike_ other/tables/samples.tsv
	run ! run_spec bad 'command = true' '[spikes]' 'trace = *.log' 'config = absent'
	[[ $output == *"absent"*"No such file"* ]]
}

@test "a hundred functions have metrics, those with a threshold first" {
	long=z$(printf '%0300d' 0)
	{ seq -f 'f%g' 150 && echo "$long"; } | sed 's/.*/0 & 1\n1 & 1/' >source
	run_spec r 'iterations = 1' 'command = cp source t.log' '[spikes]' 'trace = t.log' \
		"threshold.$long = 1ms"
	[ "$(grep -c _percentile_seconds r/tables/samples.tsv)" = 100 ]
	compgen -G 'r/results/default/spike_z0*_over_threshold'
	grep 'only 100 traced functions have metrics' r/warnings
}

@test "the WiredTiger example yields its spikes" {
	need cc
	echo '#include <wiredtiger.h>' | cc -E - >/dev/null 2>&1 || skip "libwiredtiger-dev is not installed"
	cp "$ROOT"/etc/examples/wiredtiger* .
	sed -i 's/^iterations = .*/iterations = 1/' wiredtiger.ini
	timeout -k 5 120 perfmnt run wiredtiger.ini -o r
	for iteration in 1 2; do
		# Its two writers insert 4000 records each, and WiredTiger a few of its own.
		calls=$(cells __curfile_insert 2 "r/iterations/$iteration/spikes")
		holds "$calls >= 8000 && $calls < 9000"
		[ -s "r/iterations/$iteration/spikes/index.html" ]
	done
	holds "$(field r/results/cache=1MB/spike___curfile_insert_percentile_seconds mean) > 0"
}

@test "the page works by mouse and by keyboard, in light and dark" {
	need chromium chromedriver
	need_python selenium
	"$PYTHON" -B "$ROOT/tests/e2e/check-spikes-page.py"
}

@test "names that differ in one byte, and times that gain a digit, are read exactly" {
	local names=(a b aaaaaaaaXaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa aaaaaaaaYaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa)
	for start in 99999990 999999999990 1299999990 999999999999990 1799999999999999990; do
		for i in 0 1 2 3; do
			for step in 0 4 8 12; do
				echo "0 ${names[i]} $((start + step))"
				echo "1 ${names[i]} $((start + step + i + 1))"
			done >>"trace-$i"
		done
	done
	cat trace-? >trace
	perfmnt spikes -o out trace
	for i in 0 1 2 3; do
		[ "$(awk -F'\t' -v name="${names[i]}" '$1 == name { print $2, $3 + 0, $7 }' out/functions.tsv)" = \
			"20 $((i + 1)) $((i + 1))" ]
	done
}
