#!/usr/bin/env bats
# list, show, rerun and export, and bench beside a mount of the same store.
# shellcheck disable=SC2016 # shell commands as arguments
load common
load mount

setup() {
	enter_work_dir
}

teardown() {
	stop_mount && leave_work_dir
}

listed() {
	perfmnt list | tail -n +2 | cut -f "$1" | xargs -d'\n'
}

@test "list gives what ran and the verdict, newest last, and show any run or file" {
	[ "$(perfmnt list)" = $'name\tstate\tsubmitted\tcommands\tverdict' ]
	run -2 perfmnt show
	[[ $output == *'has no run of yours'* ]]

	perfmnt -r2 --name z 'true a' $'true\nb=1'
	run -1 perfmnt bench false
	cp -r "$DATA/run-format-1" "$PERFMNT_STORE/old"
	mkdir "$PERFMNT_STORE/lost+found" "$PERFMNT_STORE/other"
	[ "$(listed 1,2)" = $'old\tdone z\tdone 1\tfailed' ]
	[ "$(perfmnt list | grep ^z | cut -f4)" = 'true a vs true\nb=1' ]
	[ "$(perfmnt list | grep ^old | cut -f5)" = "$(head -n 1 "$DATA/run-format-1/summary")" ]

	perfmnt show | cmp - "$PERFMNT_STORE/1/brief"
	perfmnt show z | cmp - "$PERFMNT_STORE/z/brief"
	perfmnt show "$PERFMNT_STORE/z" tables/samples.tsv | cmp - "$PERFMNT_STORE/z/tables/samples.tsv"
	perfmnt show last . | grep -x report.html
	perfmnt show old | grep -E '^ +throughput +[0-9]'
	run -2 perfmnt show z absent
	run -2 perfmnt show absent
	[[ $output == *'see perfmnt list' ]]
}

@test "a run is listed as running, and as interrupted once its writer is gone" {
	perfmnt -r1 'touch started; sleep 60' 3>&- &
	writer=$!
	eventually test -e started
	[ "$(listed 2)" = running ]
	perfmnt show | grep ^running
	kill -KILL "$writer"
	wait "$writer" || true
	[ "$(listed 2)" = interrupted ]
}

@test "runs of bench and of a mount get numbers of their own, and each sees the other's" {
	STORE=$PERFMNT_STORE
	start_mount
	for i in {1..6}; do
		perfmnt -r1 --collect none "true bench $i" >/dev/null 3>&- &
		writers+=($!)
		printf '%s\n' "command = true mount $i" 'iterations = 1' >"$MNT/ctl"
	done
	for writer in "${writers[@]}"; do wait "$writer"; done
	for number in {1..12}; do
		[ "$(timeout 60 cat "$MNT/runs/$number/wait")" = 'done' ]
		cmp "$MNT/runs/$number/brief" <(perfmnt show "$number")
	done
	[ "$(perfmnt list | tail -n +2 | cut -f4 | sort -u | wc -l)" = 12 ]

	perfmnt -r1 --name 'nightly-{n}' true
	[ "$(readlink "$MNT/latest/nightly")" = ../runs/nightly-13 ]
	perfmnt -r1 --name taken true
	run -2 perfmnt -r1 --name taken true
	[[ $output == *'is taken'* ]]
}

@test "a mount that starts during a bench leaves that run to its writer" {
	need_fuse
	# shellcheck disable=SC2034 # for start_mount
	STORE=$PERFMNT_STORE
	perfmnt -r1 'touch started; until [ -e go ]; do sleep 0.05; done' 3>&- &
	writer=$!
	eventually test -e started
	start_mount
	listed=$(ls "$MNT/runs")
	touch go
	[ -z "$listed" ]
	wait "$writer"
	[ "$(timeout 60 cat "$MNT/runs/1/wait")" = 'done' ]
	[ "$(field "$MNT/runs/1/results/default/wall_seconds" n)" = 1 ]
}

@test "rerun starts where the run was submitted, and names a program that has changed" {
	mkdir -p project/sub
	printf '%s\n' '#!/bin/sh' 'pwd >>"$1"' >project/sub/tool
	chmod +x project/sub/tool
	env -C project perfmnt -r1 --name tool --dir sub "./tool $WORK/ran"
	run -0 perfmnt rerun
	[[ $output == *'the host and the programs are as in run tool'* ]]

	before=$(sha256sum project/sub/tool | cut -c-12)
	echo : >>project/sub/tool
	after=$(sha256sum project/sub/tool | cut -c-12)
	sed -i 's/^kernel .*/kernel 2.6/' "$PERFMNT_STORE/tool/host"
	run -0 perfmnt rerun tool --set iterations=2 -o again
	[[ $output == *"kernel is $(uname -r), and in run tool was 2.6"* ]]
	[[ $output == *"program_sha256 is $after, and in run tool was $before"* ]]
	[ "$(uniq -c ran | xargs)" = "4 $WORK/project/sub" ]
	[[ $(listed 1) == 'tool tool-1' && -e again/brief ]]

	perfmnt --print-spec --budget 0 true | perfmnt run - -o auto
	perfmnt rerun auto --set iterations=2 -o fixed
	[ "$(field fixed/results/default/wall_seconds n)" = 2 ]
	mv project moved
	run -2 perfmnt rerun tool
	[[ $output == *"cannot enter $WORK/project"* ]]
}

@test "rerun takes another user's run only by its path" {
	need_root
	perfmnt -r1 'touch ran'
	rm ran
	chown -R "$OTHER_UID" "$PERFMNT_STORE/1"
	run -2 perfmnt rerun 1
	run -2 perfmnt rerun last
	[ ! -e ran ]
	perfmnt rerun "$PERFMNT_STORE/1"
}

@test "every export holds the mean of the samples, and users' text as text" {
	need_python scipy
	perfmnt -r3 -o r -L 'v' '=1+1,a|b' -n '`x` "{v}", y' true
	for format in csv markdown json github-benchmark bmf; do
		perfmnt export r --format "$format" >exported
		mv exported "$format"
	done
	perfmnt export r --metric rss_peak_bytes --metric cpu_seconds >two
	"$PYTHON" - <<-'EOF'
		import csv, json, math, re
		from scipy import stats
		names = ['`x` "=1+1", y', '`x` "a|b", y']
		rows = list(csv.DictReader(open("r/tables/samples.tsv"), delimiter="\t"))
		for i, name in enumerate(names):
		    times = [float(row["value"]) for row in rows
		             if row["variant"].endswith(f"v={i + 1}") and row["metric"] == "wall_seconds"]
		    mean = sum(times) / 3
		    low, high = stats.t.interval(0.95, 2, mean, stats.sem(times))
		    row = list(csv.DictReader(open("csv")))[i]
		    assert (row["command"], row["parameter_v"]) == (name, ["'=1+1", "a|b"][i])
		    github = json.load(open("github-benchmark"))[i]
		    assert (github["name"], github["unit"]) == (name, "s")
		    result = json.load(open("json"))["results"][i]
		    assert result["command"] == name
		    bmf = json.load(open("bmf"))[name]["latency"]
		    for found, expected in [(float(row["mean"]), mean), (github["value"], mean),
		                            (result["mean"], mean), (bmf["value"], mean * 1e9),
		                            (bmf["lower_value"], low * 1e9), (bmf["upper_value"], high * 1e9)]:
		        assert math.isclose(found, expected, rel_tol=1e-6), (found, expected)
		    cells = re.split(r"(?<!\\)\|", open("markdown").readlines()[2 + i])
		    assert len(cells) == 8 and cells[1] == " `` " + name.replace("|", "\\|") + " `` ", cells
		metrics = [row["metric"] for row in csv.DictReader(open("two"))]
		assert metrics == 2 * ["rss_peak_bytes"] + 2 * ["cpu_seconds"]
	EOF
	run -2 perfmnt export r --format xml
	run -2 perfmnt export r --metric speed
	perfmnt export "$DATA/run-format-1" | grep -c ',throughput_rps$' | grep -x 2
}
