#!/usr/bin/env bats
# perfmnt compare. The commands print their own scores, so no verdict depends on the machine.
load common
load mount

setup() { enter_work_dir; }
teardown() {
	stop_mount
	leave_work_dir
}

# scored DIR BASE [LINE...]: five iterations, whose scores are BASE + 1 to BASE + 5.
scored() {
	run_spec "$1" "command = echo got \$(($2 + PERFMNT_ITERATION))" 'iterations = 5' \
		'primary = score' 'collect = none' "${@:3}" '[metrics]' 'score = got (\d+)' >/dev/null
}

@test "the gate fails only when the whole interval is worse than the limit" {
	scored old 1000
	scored new 1100
	run -0 perfmnt compare old new
	[ "${lines[0]}" = "new is worse than old: score is 10.0% higher (9.7% to 10.2%)" ]
	[[ $output == *"caution: two runs are not interleaved"* ]]
	run -1 perfmnt compare old new --max-regression 9.5%
	[[ $output == *"gate failed: default is more than 9.5% worse in score"* ]]
	run -0 perfmnt compare old new --max-regression 9.9
	run -0 perfmnt compare new old --max-regression 0
	run -0 perfmnt compare old old --max-regression 0
	[ "${lines[0]}" = "no difference within 1% between old and old in score" ]
}

@test "the gate knows when higher is better" {
	scored old 1000 'higher-is-better = score'
	scored new 1100 'higher-is-better = score'
	run -0 perfmnt compare old new --max-regression 5%
	[[ ${lines[0]} == "new is better than old"* ]]
	run -1 perfmnt compare new old --max-regression 5%
}

@test "what cannot be judged does not pass the gate" {
	scored old 1000
	scored zero -1
	run -1 perfmnt compare old zero --max-regression 50%
	[[ $output == *"not every value of score is above 0"*"gate failed: default has no ratio"* ]]
	grep -qE '^  default +NA +5 +NA +5 ' <<<"$output"

	run_spec once 'command = echo got 1' 'iterations = 1' '[metrics]' 'score = got (\d+)'
	run -1 perfmnt compare old once --max-regression 50%
	[[ $output == *"gate failed: default has no interval"* ]]

	run -1 scored broken 1000 "prepare = test \$PERFMNT_ITERATION -lt 4"
	run -1 perfmnt compare old broken --max-regression 50%
	[[ $output == "broken is failed, not done: "*"gate failed: broken is not done"* ]]
}

@test "a side that fails more often does not pass on the iterations that are left" {
	scored old 1000
	scored flaky 500 "prepare = test \$PERFMNT_ITERATION -lt 4" 'on-failure = continue'
	run -1 perfmnt compare old flaky --max-regression 5%
	[[ ${lines[0]} == "flaky is better than old: "*"; 2 of 5 iterations of flaky failed" ]]
	[[ ${lines[1]} == "gate failed: default has a larger share of failed iterations"* ]]
	run -0 perfmnt compare flaky flaky --max-regression 5%
}

@test "two runs are matched by variant, and their hosts' differences are named" {
	scored old '{base}' '[params]' 'base.a = 1000' 'base.b = 2000' 'base.gone = 1'
	scored new '{base}' '[params]' 'base.b = 4000' 'base.a = 1000'
	sed -i 's/^kernel .*/kernel 0.99/' old/host
	run -0 perfmnt compare old new
	[[ ${lines[0]} == "base=a: no difference"* || ${lines[0]} == "base=a: unclear"* ]]
	[[ ${lines[1]} == "base=b: new is worse than old: score is "[12].??*"x higher"* ]]
	[[ $output == *"the host's kernel differs: 0.99 in old, $(uname -r) in new"* ]]
	[[ $output == *"only old has the variant base=gone"* ]]

	scored plain 1000
	run -2 perfmnt compare old plain
	[[ $output == *"none in common"* ]]
}

@test "a stored run gives the comparison that it holds, also from an archive" {
	tar -C "$DATA" -cf run.tar run-format-1
	run -2 perfmnt compare run.tar
	[[ $output == *"is a file; give a run's directory, unpacked" ]]
	tar -xf run.tar
	for metric in throughput_rps cpu_seconds jit_cpu_seconds; do
		read -r _ _ _ ratio low high verdict < <(grep -w "$metric" run-format-1/tables/compare.tsv)
		IFS='|' read -ra cells < <(perfmnt compare run-format-1 --metric "$metric" --markdown |
			grep '^| work=heavy' | sed 's/ to /|/; s/ //g')
		holds "(${cells[6]} / $ratio - 1) ^ 2 + (${cells[7]} / $low - 1) ^ 2 < 0.005 ^ 2"
		holds "(${cells[8]} / $high - 1) ^ 2 < 0.005 ^ 2"
		[ "${cells[9]}" = "$verdict" ]
	done
}

@test "mounted runs are compared, a live one as far as it has come" {
	start_mount
	local spec=('iterations = 5' 'primary = score' '[metrics]' 'score = got (\d+)')
	mount_run 'name = old' 'command = echo got 100' "${spec[@]}"
	submit 'name = new' "command = echo got 200; [ \$PERFMNT_ITERATION -lt 4 ] || { touch $WORK/asleep; sleep 100; }" "${spec[@]}"
	eventually grep -q $'^3\t.*wall_seconds' "$MNT/runs/new/tables/samples.tsv"
	cd "$MNT/runs"
	run -1 perfmnt compare old new --max-regression 500%
	[ "${lines[0]}" = "new is running, not done" ]
	[ "${lines[1]}" = "new is worse than old: score is 2.00x higher (2.00 to 2.00)" ]
	[ "${lines[2]}" = "gate failed: new is not done" ]

	eventually test -e "$WORK/asleep"
	echo cancel >new/ctl
	[ "$(await new)" = cancelled ]
	grep -q '^Run new: 3 measured iterations, 1 cut short,' new/summary
	run ! grep -iw failed <(sed '/^Warnings/,$d' new/summary)
}

@test "Markdown keeps names as text" {
	scored 'a|b' 1000
	scored '<i>*c*' 2000
	run -0 perfmnt compare 'a|b' '<i>*c*' --markdown
	[[ ${lines[0]} == '- \<i\>\*c\* is worse than a\|b: score is '* ]]
	[ "${lines[1]}" = "| score | geomean | n | baseline | n | ratio | 95% interval | verdict |" ]
	[ "${lines[3]}" = "| default | 2003 | 5 | 1003 | 5 | 1.997 | 1.993 to 2.001 | higher |" ]
}

@test "bad input is named, and gives no number" {
	scored run 1000
	run -2 perfmnt compare run
	[[ $output == *"only one variant; name a second run"* ]]
	run -2 perfmnt compare run run --metric scroe
	[[ $output == *'did you mean "score"?' ]]
	run -2 perfmnt compare run run --max-regression much
	run -2 perfmnt compare . run
	[[ $output == *"not a run directory"* ]]

	cp -r run cut
	truncate -s -20 cut/tables/samples.tsv
	run -2 perfmnt compare run cut --max-regression 5%
	[[ $output == "perfmnt: cut: tables/samples.tsv, line "*": the table is cut off"* ]]
	cp -r run edited
	sed -i 's/\t1003$/\t1/' edited/tables/samples.tsv
	run -2 perfmnt compare run edited
	[[ $output == *"was cut or changed after the run ended"* ]]
	sed -i /^samples_sha256/d edited/info
	run -0 perfmnt compare run edited
}
