#!/usr/bin/env bats
# series/NAME/ in the mount, and perfmnt history.
# shellcheck disable=SC2016
load common
load mount

ANN=60001 BOB=60002 GUEST=60003 AUDITOR=60004 READERS=60011
STEP=(1 1.01 0.99 1 3 1 1.01 1.2 1.21 1.19 1.2)

setup() {
	need_python csv
	enter_work_dir
	export XDG_CACHE_HOME=$WORK/cache PERFMNT_STORE=$WORK/store
	mkdir store
}

teardown() {
	stop_mount
	leave_work_dir
}

series() { "$PYTHON" "$BATS_TEST_DIRNAME/series.py" "$@"; }
changed_runs() { tail -n +2 "$@" | cut -f 1 | xargs; }

@test "a step is found at its run, and a spike is not" {
	series store nightly "${STEP[@]}"
	run -0 --separate-stderr perfmnt history nightly -o out
	[ "$output" = "$(cat out/changes)" ]
	[ "${lines[0]}" = $'run\tvariant\tmetric\tratio\tlow\thigh' ]
	[ "${#lines[@]}" = 2 ]
	read -r name variant metric ratio low high <<<"${lines[1]}"
	[ "$name $variant $metric" = "nightly-8 default wall_seconds" ]
	holds "$low < $ratio && $ratio < $high && $low > 1.17 && $low < 1.2 && 1.2 < $high && $high < 1.23"
	[ "$(sed -n 1p out/history.tsv | xargs)" = "run ended variant metric mean low high" ]
	[ "$(sed -n 6p out/history.tsv | cut -f 1-5 | xargs)" = "nightly-5 2026-01-01T05:00:00.000Z default wall_seconds 3.0" ]
}

@test "planted steps of 3% in 1% noise with spikes: precision and recall are over 90%" {
	read -r precision recall _ < <(series --score)
	holds "$precision >= 0.9 && $recall >= 0.9"
}

@test "runs are taken by directory or by name, in the order of their ends, and once each" {
	series store nightly "${STEP[@]}"
	[ "$(perfmnt history store/* nightly-3 | changed_runs)" = nightly-8 ]
	perfmnt history store/* nightly-3 -o out
	[ "$(changed_runs out/history.tsv)" = "$(echo nightly-{1..11})" ]
	[ "$(cd store && PERFMNT_STORE=/nonexistent perfmnt history nightly | changed_runs)" = nightly-8 ]

	for i in {1..11}; do mkdir "job$i" && cp -r "store/nightly-$i" "job$i/run"; done
	[ "$(perfmnt history job*/run | changed_runs)" = job8/run ]
}

@test "only runs that are done count, and what is no run is refused" {
	series store nightly "${STEP[@]}"
	echo failed >store/nightly-8/state
	[ "$(perfmnt history nightly | changed_runs)" = nightly-9 ]
	run -0 perfmnt history store/*
	[[ $output == *"nightly-8 is failed, and is left out"* ]]
	run -2 perfmnt history store/* /
	[[ $output == *"/ is not a run"* ]]
	run -2 perfmnt history weekly
	[[ $output == *weekly-NUMBER* ]]
	run -0 perfmnt history "$DATA/run-format-1" -o old
	[[ $output == *"it takes 6 runs"* ]]
	[ "$(awk '$3 == "work=light" && $4 == "wall_seconds" { print $5 }' old/history.tsv)" = 1.5722183913333334 ]
}

@test "labels and commits are columns, and stay text" {
	series store s 1,label.b==cmd 1,commit=abc123,'label.a=x\ty' 1
	perfmnt history s -o out
	diff <(cut -f 8- out/history.tsv) - <<-'END'
		label.a	label.b	commit
		NA	\=cmd	NA
		x\ty	NA	abc123
		NA	NA	NA
	END
}

@test "a change that came with another host is said to, unless every run has a new name" {
	series store a 1 1 1 2,host.kernel=6.8 2,host.kernel=6.8 2,host.kernel=6.8
	run -0 perfmnt history a
	[[ $output == *"the host changed at a-4 too: kernel 6.1.0 to 6.8" ]]
	series store b 1 1 1 2,host.hostname=new 2,host.hostname=new 2,host.hostname=new
	run -0 perfmnt history b
	[[ $output == *"hostname bench1 to new" ]]
	series store c 1,host.hostname=vm{1..3} 2,host.hostname=vm{4..6}
	run -0 perfmnt history c
	[[ $output == *c-4* && $output != *host* ]]
}

@test "a step from one printed unit to another is no change" {
	series store s {950,950,950,990,990,990},printed_unit.wall_seconds=us {1.2,1.2,1.2,1.5,1.5,1.5},printed_unit.wall_seconds=ms
	[ "$(perfmnt history s | changed_runs)" = "s-4 s-10" ]
}

@test "the shards of a suite count as one run" {
	suite() { echo "$1,shard="{1..4}/4; }
	# shellcheck disable=SC2046
	series store spike $(for value in 1 1 1 1 2 1 1 1; do suite "$value"; done)
	[ -z "$(perfmnt history spike | changed_runs)" ]
	# shellcheck disable=SC2046
	series store step $(for value in 1 1 1 2 2 2; do suite "$value"; done)
	[ "$(perfmnt history step | changed_runs)" = step-13 ]
	# shellcheck disable=SC2046
	series store few $(suite 1) $(suite 2)
	run -0 perfmnt history few
	[[ $output == *"it takes 6 runs to find a change, and there are 2,"* ]]
}

@test "the cache follows runs that come, go and are replaced, and survives damage" {
	# shellcheck disable=SC2046
	series store s $(yes 1 | head -n 120)
	same_as_uncached() {
		perfmnt history s -o cached
		XDG_CACHE_HOME=/dev/null perfmnt history s -o plain
		diff -r cached plain
	}
	same_as_uncached
	cache=$(echo cache/perfmnt/history/*)
	[ -s "$cache" ]
	same_as_uncached
	rm -r store/s-{1,2,3,60}
	series store s 2 2 2
	same_as_uncached
	[ "$(changed_runs cached/changes)" = s-4 ]
	truncate -s -20 "$cache"
	same_as_uncached
	head -c 5000 /dev/urandom >"$cache"
	same_as_uncached
}

@test "the page shows levels, commits and the change of host, and labels as text" {
	need chromium chromedriver
	need_python selenium
	hostile='</script><b>'
	for i in {1..11}; do
		runs+=("${STEP[i - 1]},commit=c$i,label.note=$hostile,host.kernel=$( ((i < 8)) && echo 6.1.0 || echo 6.8)")
	done
	series store s "${runs[@]}"
	# shellcheck disable=SC2046
	series store long $(seq 1200 | awk '{ print $1 == 777 ? 2 : 1 }')
	perfmnt history s -o step
	perfmnt history long -o long
	perfmnt history "$DATA/run-format-1" -o old
	PYTHONPATH=$BATS_TEST_DIRNAME "$PYTHON" -B "$BATS_TEST_DIRNAME/check-history.py" "$hostile"
}

@test "the mount has a series' files, and they follow its runs" {
	start_mount
	[ -z "$(ls "$MNT/series")" ]
	for seconds in 1 1 1 2 2; do
		mount_run 'name = real-{n}' "command = echo took $seconds" 'iterations = 2' '[metrics]' 'took = took (\d+)'
	done
	[ "$(ls "$MNT/series")" = real ]
	[ ! -e "$MNT/series/rea" ]
	[ "$(grep -c took "$MNT/series/real/history.tsv")" = 5 ]
	run ! grep took "$MNT/series/real/changes"
	mount_run 'name = real-{n}' 'command = echo took 2' 'iterations = 2' '[metrics]' 'took = took (\d+)'
	[ "$(awk '$3 == "took" { printf "%s %.5f", $1, $4 }' "$MNT/series/real/changes")" = "real-4 2.00000" ]
	[ "$(awk '$1 == "real-6" && $4 == "wall_seconds" { print $5 }' "$MNT/series/real/history.tsv")" = \
		"$(field "$RUN/results/default/wall_seconds" mean)" ]

	perfmnt history real -o printed
	tar -C "$MNT/series" -cf - real | tar -xf -
	diff -r real printed
	rm -r "$MNT/runs/real-1"
	[ "$(grep -c took "$MNT/series/real/history.tsv")" = 5 ]
	rm -r "$MNT"/runs/*
	[ ! -e "$MNT/series/real" ]
}

@test "on a shared mount a series is as closed as its runs, and each user has their own" {
	need_root
	share_programs
	series store s 1,label.secret=ann 1,label.secret=ann 1,label.secret=bob
	chown -R $ANN:$ANN store/s-[12]
	chown -R $BOB:$BOB store/s-3
	chmod 700 store/*
	printf '%s\n' '[access]' "readers = $READERS" >conf
	start_mount --shared --config "$WORK/conf"
	secrets() { "$@" cut -f 8 "$MNT/series/s/history.tsv" | xargs; }
	for _ in 1 2; do
		[ "$(secrets as_user $ANN)" = "label.secret ann ann" ]
		[ "$(secrets as_user $BOB)" = "label.secret bob" ]
		[ "$(secrets env)" = "label.secret ann ann" ]
		[ "$(secrets setpriv --reuid $AUDITOR --regid $AUDITOR --groups $READERS)" = "label.secret ann ann" ]
		run ! as_user $GUEST cat "$MNT/series/s/history.tsv"
		[[ $output == *"Permission denied" ]]
	done
	[ "$(as_user $GUEST ls "$MNT/series")" = s ]

	# A process in a sandbox gets no worker that it could trace.
	run ! setpriv --reuid $BOB --regid $BOB --clear-groups --no-new-privs cat "$MNT/series/s/changes"
	[[ $output == *"Operation not permitted" ]]
}

@test "a series is read with its owner's rights" {
	need_root
	share_programs
	series store s 1 1
	chown -R $ANN:$ANN store/s-*
	(umask 077 && echo 'label.secret root' >private)
	ln -sf "$WORK/private" store/s-2/host
	printf 'mean 4242\n' >>private
	ln -s "$WORK/private" store/s-2/results/default/linked
	start_mount --shared
	[ "$(tail -n +2 "$MNT/series/s/history.tsv" | cut -f 4 | xargs)" = "wall_seconds wall_seconds" ]
}
